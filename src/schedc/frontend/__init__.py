"""The module paths at which Exo's programs look for the front end."""
