"""Plain loop nests from several fields, each with sizes and a library's routine for the same."""

from corpus import images, linear_algebra, networks, signals, statistics, stencils  # noqa: F401
from corpus.case import CASES

__all__ = ["CASES"]
