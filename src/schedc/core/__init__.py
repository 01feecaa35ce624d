"""The protocols that libraries implement, at the module paths that Exo gives them."""
