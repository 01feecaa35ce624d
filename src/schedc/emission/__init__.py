"""Driving the back end: procedures to C text for a target, and that text to files."""
