"""A scheduling-language compiler: plain loops, proven rewrites, fast C."""
