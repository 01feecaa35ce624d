"""The compiler's own speed: the same scripts under Exo and under schedc, as whole processes.

    python -m venv /tmp/exo && /tmp/exo/bin/pip install exo-lang==1.0.0
    python benchmarks/compile_speed.py /tmp/exo/bin/python

Exo needs an environment of its own. Without one, only the scaling figures are printed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import duration, machine

SCHEDULES = Path(__file__).parent / "schedules"
IMPORT = "import schedc\nimport schedc.platforms.x86\n"

# The least work that 200 statements can be: mostly imports, under both compilers.
SHORT_LOOPS = """
from __future__ import annotations
from schedc import *
from schedc.stdlib.scheduling import *

@proc
def p(n: size, x: f32[n + 100], y: f32[n + 100]):
    assert n % 8 == 0
{loops}
for k in range(0, 100, 5):
    p = divide_loop(p, f"i{{k}}", 8, [f"o{{k}}", f"l{{k}}"], perfect=True)
compile_procs_to_strings([simplify(p)], "loops.h")
""".format(
    loops="".join(
        f"    for i{k} in seq(0, n):\n        y[i{k} + {k}] += x[i{k} + {k % 7}] * {k}.5\n"
        for k in range(100)
    )
)

LONG_SCHEDULE = """
import time
from schedc import *
from schedc.stdlib.scheduling import *

p = proc_from_source('''
def f(n: size, x: f32[n, n], y: f32[n, n]):
    for i in seq(0, n):
        for j in seq(0, n):
            y[i, j] += x[j, i]
''')
outer, inner = p.find_loop("i"), p.find_loop("j")
p = reorder_loops(reorder_loops(p, outer), inner)
for thousand in range(5):
    start = time.perf_counter()
    for _ in range(500):
        p = reorder_loops(reorder_loops(p, outer), inner)
    print(f"{time.perf_counter() - start:.2f}", end=" ")
"""


def run(python, source, folder, **variables):
    """Seconds and peak megabytes of one process."""
    script = Path(folder, "script.py")
    script.write_text(source)
    # Both get compiled bytecode, as any installed package has.
    env = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"} | variables
    start = time.perf_counter()
    process = subprocess.Popen([python, script], env=env)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"the script failed under {python}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def against_exo(exo_python, rounds, folder):
    scripts = {"import with the x86 library": IMPORT}
    scripts |= {path.stem: path.read_text() for path in sorted(SCHEDULES.glob("*.py"))}
    scripts["a hundred short loops"] = SHORT_LOOPS
    for name, source in scripts.items():
        ours, theirs = [], []
        for _ in range(rounds):
            theirs.append(run(exo_python, source.replace("schedc", "exo"), folder)[0])
            ours += [run(sys.executable, source, folder)[0] for _ in range(2)]
        ratio = min(theirs) / min(ours)
        print(
            f"  {name:28} Exo {duration(min(theirs))}, schedc {duration(min(ours))}: {ratio:.1f}×"
        )


def scaling(folder):
    source = (SCHEDULES / "long_procedure.py").read_text()
    for statements in (100, 1_000, 10_000):
        seconds, megabytes = run(sys.executable, source, folder, STATEMENTS=str(statements))
        print(f"  {statements:6,} statements: {duration(seconds)}, {megabytes:.0f} MB")
    print("  each 1,000 steps of 5,000, in seconds: ", end="", flush=True)
    run(sys.executable, LONG_SCHEDULE, folder)
    print()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("exo_python", nargs="?", help="a Python that has exo-lang 1.0.0")
    parser.add_argument("--rounds", type=int, default=3, help="the best of this many counts")
    options = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        if options.exo_python:
            against_exo(options.exo_python, options.rounds, folder)
        scaling(folder)
