"""Inert names, which keep editors from marking a procedure's words as undefined.

They mean nothing to the parser. They also let a file go without
`from __future__ import annotations`, if its annotations use no other names.
"""

from __future__ import annotations

from typing import Any


class _Inert:
    """Stays itself under whatever an annotation does to it."""

    def _same(self, *_: object) -> _Inert:
        return self

    __call__ = __getitem__ = __matmul__ = __neg__ = _same
    __add__ = __sub__ = __mul__ = __truediv__ = __mod__ = _same
    __radd__ = __rsub__ = __rmul__ = _same
    __iter__ = None  # or `__getitem__` would make it an endless sequence


_INERT: Any = _Inert()

size = f32 = stride = par = _INERT
D = E = F = G = H = I = J = K = L = M = N = O = _INERT  # noqa: E741
P = Q = R = S = T = U = V = W = X = Y = Z = _INERT
a = b = c = d = e = f = g = h = _INERT
l = m = n = o = p = q = r = s = t = u = v = w = x = y = z = _INERT  # noqa: E741

__all__ = ["size", "f32", "stride", "par", *"DEFGHIJKLMNOPQRSTUVWXYZabcdefghlmnopqrstuvwxyz"]
