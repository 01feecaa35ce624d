"""Forwards to `schedc.compat.exo.main`."""

from schedc.compat.exo.main import *  # noqa: F403
from schedc.compat.exo.main import __all__ as __all__

if __name__ == "__main__":
    main()  # noqa: F405
