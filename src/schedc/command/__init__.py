"""The parts of the `schedc` command."""
