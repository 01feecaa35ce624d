"""Where Exo's programs find `ParseError`."""

from schedc.errors import ParseError

__all__ = ["ParseError"]
