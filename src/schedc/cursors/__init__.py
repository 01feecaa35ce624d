"""Places within a procedure, and how they are followed from one version to the next."""
