"""For a library function whose steps may be refused."""

from schedc.rewrites.restating import restate

__all__ = ["restate"]
