"""The primitives that change where and how a buffer is stored."""
