"""The instructions that Exo ships, with its names and parameters."""
