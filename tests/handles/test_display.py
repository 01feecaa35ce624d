from __future__ import annotations

import re
import subprocess
import sys
from html.parser import HTMLParser

import pytest

from schedc import *
from schedc.platforms import get
from schedc.stdlib.scheduling import *


@proc
def two(n: size, x: f32[n], y: f32[n]):
    for i in seq(0, n):
        x[i] = x[i] + 1.0
    for j in seq(0, n):
        y[j] = 2.0 * x[j]


@pytest.fixture(scope="module")
def scheduled():
    p = rename(two, "fast")
    for loop in "ij":
        p = vectorize(p, loop, get("avx2"), fma=False)
    return p.partial_eval(n=32)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(re.sub("<style>.*?</style>", "", html, flags=re.DOTALL))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        assert not {"src", "href"} & dict(attrs).keys()

    def handle_data(self, data):
        self.text += data


def patched(text, diff):
    old, new, position = text.split("\n"), [], 0
    for line in diff.splitlines():
        if line[0] == "@":
            start = int(re.match(r"@@ -(\d+)", line)[1]) - 1
            new, position = new + old[position:start], start
            continue
        if line[0] != "+":
            assert old[position] == line[1:]
            position += 1
        if line[0] != "-":
            new.append(line[1:])
    return "\n".join(new + old[position:])


def test_each_library_call_is_one_step_even_from_one_line(scheduled):
    history = scheduled.history()
    assert [c.name for c in history] == ["rename", "vectorize", "vectorize", "partial_eval"]
    assert str(history[2]) == "vectorize(loop='j', platform=<Platform avx2>, fma=False)"
    assert history[1].location == history[2].location and __file__ in history[1].location
    assert "replace" in [c.name for c in history[1].primitives] and not history[0].primitives
    assert history.origin is two and history[-1].after is scheduled and not two.history()


def test_the_diffs_lead_from_the_origin_to_the_result(scheduled):
    history = scheduled.history()
    for changes in history, [one for c in history for one in c.primitives or [c]]:
        text = str(two)
        for change in changes:
            text = patched(text, change.diff())
        assert text == str(scheduled)


def test_a_terminal_gets_colour_and_a_pipe_none(scheduled, capsys, monkeypatch):
    scheduled.history().show()
    assert capsys.readouterr().out == f"{scheduled.history()}\n"
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    scheduled.history().show(primitives=True)
    out = capsys.readouterr().out
    assert "\x1b[32m+def fast(" in out and "# 2.1. " in out


def test_the_page_keeps_text_as_text(tmp_path):
    nasty = "</pre><script>alert('é')</script>&lt;"
    p = make_instr(two, f"/* {nasty} */")
    p.history().save(tmp_path / "page.html")
    for html in (tmp_path / "page.html").read_text("utf-8"), p._repr_html_():
        page = Page(html)
        assert "script" not in page.tags and nasty in page.text
    with pytest.raises(SchedcError, match="cannot write"):
        p.history().save(tmp_path / "missing" / "page.html")


def test_a_long_schedule_starts_folded():
    p = two
    for k in range(300):
        p = rename(p, f"two_{k}")
    html = p.history().html()
    assert Page(html).tags.count("details") == 302 and html.count("<details open") == 1


def test_a_cursor_shows_its_place():
    assert Page(two._repr_html_()).text == str(two)
    loop, product = two.find_loop("j"), two.find("2.0 * _")
    for cursor in loop, loop.body(), loop.after(), product, two.args()[1], product.rhs().idx():
        assert 'class="here"' in cursor._repr_html_()
    *_, line, underline = Page(product._repr_html_()).text.split("\n")
    assert line[underline.index("^") : len(underline)] == "2.0 * x[j]"
    assert Page(loop.next()._repr_html_()).text == "InvalidCursor()"


CELLS = """\
from __future__ import annotations
from schedc import *; from schedc.stdlib.scheduling import *; import numpy as np
@proc
def count(x: f32[4]):
    for i in seq(0, 4):
        x[i] += 1.5

p = unroll_loop(count, "i")
x = np.zeros(4, np.float32); p(x); x.sum().item()
p
count.find("1.5")
p.history()
"""


def test_an_ipython_session(tmp_path):
    pytest.importorskip("IPython")
    options = ["--simple-prompt", "--colors=nocolor", f"--ipython-dir={tmp_path}"]
    command = [sys.executable, "-m", "IPython", *options]
    out = subprocess.run(command, input=CELLS, capture_output=True, text=True).stdout
    for shown in ": 6.0", "x[3] += 1.5", " ^^^\n", "1. unroll_loop(":
        assert shown in out, out
