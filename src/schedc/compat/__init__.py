"""What exists only so that programs written for other systems run."""
