"""Showing procedures, cursors and schedules: in a terminal, a notebook or a page."""
