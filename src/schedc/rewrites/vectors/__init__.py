"""The steps from a scalar loop toward vector code."""
