"""Keeping Python's cycle collector out of a pass that builds nodes.

Nodes outlive their pass, so the collector would only scan them again and again: on a procedure of
10,000 statements that takes as long as the work itself.
"""

import gc


class CollectorPause:
    """A context that leaves the collector as it found it."""

    def __enter__(self) -> None:
        self.was_enabled = gc.isenabled()
        if self.was_enabled:  # else another thread's pause may just have ended, and this would last
            gc.disable()

    def __exit__(self, *error: object) -> None:
        if self.was_enabled:
            gc.enable()
