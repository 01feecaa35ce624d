"""The `Extern` protocol: scalar functions that a library defines in C."""

from __future__ import annotations


class Extern:
    """Subclass it, and bind an instance to the name that procedures use."""

    def __init__(self, name: str) -> None:
        self._name = name

    def name(self) -> str:
        return self._name
