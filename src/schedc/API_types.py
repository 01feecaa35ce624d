"""Scalar types as schedules see them."""

from schedc.handles.types import ExoType

__all__ = ["ExoType"]
