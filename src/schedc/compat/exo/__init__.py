"""Exo's library and names. Only the modules at Exo's paths import it, and they only forward."""
