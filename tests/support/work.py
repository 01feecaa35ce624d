"""Counting the work that a call does, which unlike its time is the same on every run."""

import sys

import pytest


def work(action, most=2_000_000):
    """The Python functions that it calls. It fails at `most`, so a blow-up does not hang."""
    count = 0

    def on_call(frame, event, arg):
        nonlocal count
        count += 1
        if count > most:
            pytest.fail(f"over {most:,} calls")

    previous = sys.gettrace()
    sys.settrace(on_call)
    try:
        action()
    finally:
        sys.settrace(previous)
    return count
