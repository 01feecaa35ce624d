"""Hardware loops: the rules that a target declares, their checks, and the C."""
