"""Kernels as ordinary functions: `function` and `jit`."""
