"""Integer arithmetic: affine terms, formulas over them, and deciding what follows."""
