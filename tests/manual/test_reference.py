import pytest

from tests.support.comparison import assert_same
from tools.generate_reference import DOCS, PAGES, primitives, run_example


@pytest.mark.parametrize("name", primitives())
def test_the_example_uses_the_primitive_and_keeps_the_results(name):
    before, _, after = run_example(primitives()[name])
    assert name in [step.name for step in after.history()]
    assert str(after) != str(before)
    assert_same(before, after)


@pytest.mark.parametrize("name", PAGES)
def test_the_page_is_fresh(name):
    text = (DOCS / name).read_text(encoding="utf-8")
    assert text == PAGES[name](), "run tools/generate_reference.py"
