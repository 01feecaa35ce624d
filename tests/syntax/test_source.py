"""Source as people write it."""

from __future__ import annotations

import ast
import doctest
import functools
import importlib.util
import subprocess
import sys

import numpy as np
import pytest

from schedc import proc, proc_from_source
from schedc.errors import ParseError, SchedcTypeError

HEADER = "from __future__ import annotations\nfrom schedc import config, proc\n"
FILL = "@proc\ndef fill(x: f32[2]):\n    for i in seq(0, 2):\n        x[i] = 7.0\n"


def load(folder, content):
    path = folder / "my kernels" / "módulo.py"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    spec = importlib.util.spec_from_file_location("kernels", path)
    module = importlib.util.module_from_spec(spec)
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module


def filled(p):
    x = np.zeros(2, np.float32)
    p.interpret(x)
    return list(x)


MARGIN = '''
if True:
    @proc
# at the margin
    def fill(
x: f32[2]):
        """A docstring
def fill(): at the margin"""
# x[0] = 1.0
        x[0] = \\
7.0
        x[1] = x[0]'''

FILES = {
    "crlf": (HEADER + FILL).replace("\n", "\r\n"),
    "cr": (HEADER + FILL).replace("\n", "\r"),
    "bom": "\ufeff" + HEADER + FILL,
    "tabs": HEADER + FILL.replace("    ", "\t"),
    "form feed": HEADER + "\f\n# \x1c \u2028\n" + FILL,
    "latin-1": ("# coding: latin-1\n" + HEADER + FILL.replace("x", "größe")).encode("latin-1"),
    "margin": HEADER + MARGIN,
    "inert names": "from schedc import config, proc\nfrom schedc.frontend.syntax import *\n" + FILL,
}


@pytest.mark.parametrize("style", FILES)
def test_file(tmp_path, style):
    assert filled(load(tmp_path, FILES[style]).fill) == [7, 7]


def test_indented_text():
    assert filled(proc_from_source(MARGIN.replace("if True:", "").replace("\n", "\r\n"))) == [7, 7]


def test_columns_count_characters(tmp_path):
    with pytest.raises(SchedcTypeError) as raised:
        load(tmp_path, HEADER + "@proc\ndef p(n: size, αβγ: f32):\n\tαβγ = αβγ + n[0]\n")
    assert "módulo.py:5" in str(raised.value)
    assert "αβγ = αβγ + n[0]\n" + " " * 18 + "^" in str(raised.value)


def test_nested_in_functions_and_classes():
    width, value = 2, 7.0

    class Kernels:
        last = 1

        @proc
        def in_class(x: f32[width]):
            x[last] = value

        def make(self, first):
            @proc
            def in_method(x: f32[width]):
                x[first] = value

            return in_method

    assert filled(Kernels.in_class) == [0, 7]
    assert filled(Kernels().make(0)) == [7, 0]


def test_stacked_and_wrapped_decorators():
    width = 2

    def traced(f):
        return functools.wraps(f)(lambda: None)

    def my_proc(f):
        width = 1
        return proc(f)

    @filled
    @my_proc
    @traced
    def result(x: f32[width]):
        x[1] = 3.0

    assert result == [0, 3]


def test_a_file_that_is_rewritten_and_then_deleted(tmp_path):
    factory = "def make():\n" + "".join(f"    {line}\n" for line in FILL.splitlines())
    text = HEADER + factory + "    return fill\nfirst = make()\n"
    assert filled(load(tmp_path, text).first) == [7, 7]
    module = load(tmp_path, text.replace("7.0", "12.0"))
    (tmp_path / "my kernels" / "módulo.py").unlink()
    assert filled(module.make()) == [12, 12]


def test_without_source_the_error_says_what_to_do():
    with pytest.raises(ParseError, match="proc_from_source"):
        exec(compile(HEADER + FILL, "<stdin>", "exec"), {})
    with pytest.raises(ParseError, match="lambda"):
        proc(lambda x: x)


def test_a_file_is_parsed_once(tmp_path, monkeypatch):
    parsed, parse = [], ast.parse
    monkeypatch.setattr(ast, "parse", lambda *args: parsed.append(1) or parse(*args))
    module = load(tmp_path, HEADER + "".join(FILL.replace("fill", f"p{k}") for k in range(30)))
    assert filled(module.p29) == [7, 7]
    assert len(parsed) == 1


def test_doctest():
    example = ">>> " + FILL.replace("\n", "\n... ") + "\n>>> filled(fill) == [7, 7]\nTrue\n"
    names = {"proc": proc, "filled": filled, "annotations": annotations}
    test = doctest.DocTestParser().get_doctest(example, names, "example", None, 0)
    assert doctest.DocTestRunner().run(test) == (0, 2)


def test_ipython_cells(tmp_path):
    pytest.importorskip("IPython")
    cells = [HEADER, "%pwd\n@config\nclass C:\n    k: index\n" + FILL, "print(C.fields(), fill)"]
    script = "from IPython import InteractiveShell as S\n"
    script += f"for cell in {cells!r}: S.instance(ipython_dir={str(tmp_path)!r}).run_cell(cell)"
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "[('k', index)] def fill(x: f32[2] @ DRAM):" in output
