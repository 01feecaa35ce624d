"""A nest of STATEMENTS statements, reordered, tiled, split and emitted with Exo's names alone."""

from __future__ import annotations

import importlib
import os
import sys
import tempfile
from pathlib import Path

from schedc import *
from schedc.stdlib.scheduling import *

STATEMENTS = int(os.environ.get("STATEMENTS", "200"))

lines = [
    "from __future__ import annotations",
    "from schedc import proc",
    "@proc",
    f"def long(n: size, m: size, x: f32[{STATEMENTS + 1}, n, m], y: f32[{STATEMENTS}, n, m]):",
    "    for j in seq(0, m):",
    "        for i in seq(0, n):",
    *(
        f"            y[{k}, i, j] += x[{k}, i, j] * 0.5 + x[{k + 1}, i, j]"
        for k in range(STATEMENTS)
    ),
]
with tempfile.TemporaryDirectory() as folder:
    Path(folder, "generated.py").write_text("\n".join(lines) + "\n")
    sys.path.insert(0, folder)
    p = importlib.import_module("generated").long

p = reorder_loops(p, "j i")
p = divide_loop(p, "j", 8, ["jo", "ji"], tail="cut")
p = fission(p, p.find_loop("ji").body()[STATEMENTS // 2].before())
source, _ = compile_procs_to_strings([simplify(p)], "long.h")
assert source.count("0.5f") == 2 * STATEMENTS
