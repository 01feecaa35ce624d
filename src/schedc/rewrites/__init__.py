"""The trusted primitives, in families, and the frame that they share.

The frame: operation.py declares a primitive, arguments.py converts what it is given, steps.py
records it in the history, and editing.py verifies what it built. All else is a family.
"""
