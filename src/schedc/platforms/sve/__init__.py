"""Arm's Scalable Vector Extension. Its library is `schedc.platforms.get("sve")`'s."""

from schedc.platforms.sve.memories import SVE

__all__ = ["SVE"]
