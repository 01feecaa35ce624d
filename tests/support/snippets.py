"""Procedures written as a signature and a body, for tables of cases."""

from textwrap import indent

from schedc import proc_from_source


def snippet(signature, body, **names):
    """`names` are the callees, configs and so on that the body uses."""
    return proc_from_source(f"def snippet({signature}):\n{indent(body, '    ')}", names)
