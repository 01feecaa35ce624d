"""The effect engine, and the proofs built on it: bounds, aliasing, dependence, flow, races."""
