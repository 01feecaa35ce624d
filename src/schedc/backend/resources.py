"""The text files that the back end ships with."""

import os


def packaged_text(*path: str) -> str:
    """A file under this folder. Importing pathlib would take longer than reading all of them."""
    with open(os.path.join(os.path.dirname(__file__), *path), encoding="utf-8") as file:
        return file.read()
