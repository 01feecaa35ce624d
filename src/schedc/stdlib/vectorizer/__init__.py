"""The parts of `vectorize`. None of them is public."""
