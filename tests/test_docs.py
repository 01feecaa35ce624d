"""Every page's ```python blocks run, in order, as one script."""

import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
FUTURE = "from __future__ import annotations\n"
HAS_TORCH = find_spec("torch") is not None


def by_name(page):
    return page.name


@pytest.mark.parametrize("page", [p for p in PAGES if "```python" in p.read_text()], ids=by_name)
def test_the_examples_run(page, tmp_path):
    blocks = PYTHON_BLOCK.findall(page.read_text())
    code = "\n".join(block for block in blocks if HAS_TORCH or "import torch" not in block)
    script = tmp_path / "page.py"
    script.write_text(FUTURE + code.replace(FUTURE, ""))
    ran = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr


@pytest.mark.parametrize("page", PAGES, ids=by_name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
