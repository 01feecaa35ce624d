"""The trusted primitives, one family a file, and the frame that they share."""
