"""The stock memories and externs."""
