"""The command and its helpers, under the names that Exo gives them."""

from __future__ import annotations

from schedc.cli import main
from schedc.command.loading import get_procs_from_module, load_user_code
from schedc.errors import entry_point

__all__ = ["exocc", "get_procs_from_module", "load_user_code", "main"]


@entry_point
def exocc(*args: object, name: str = "exocc") -> None:
    """Run the command with these arguments."""
    main([str(arg) for arg in args], name)
