from tools.list_api import LISTING, generate


def test_the_public_names_and_signatures_are_those_listed():
    listed = LISTING.read_text(encoding="utf-8")
    assert generate().splitlines() == listed.splitlines(), "if it is meant, run tools/list_api.py"
