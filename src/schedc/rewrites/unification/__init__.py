"""Finding the call that does what a block does.

obligations.py walks the callee and the block side by side and lists what must be equal. With the
arguments unknown, inference.py solves that list for them; it only has to guess well. With the
arguments in place, fitting.py walks again and proves the list, and only that step is trusted.
"""
