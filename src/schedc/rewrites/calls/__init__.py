"""The rewrites that make, inline or redirect a call, and those that name a callee."""
