"""A procedure as GPU kernels, and a C function that launches them on a stream."""
