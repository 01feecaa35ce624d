"""The scheduling functions of Exo's Gemmini library. Every step of them is checked."""

from schedc.compat.exo.gemmini import convolution, general, matmul

FUNCTIONS = {
    name: getattr(module, name)
    for module in (general, matmul, convolution)
    for name in module.__all__
}
