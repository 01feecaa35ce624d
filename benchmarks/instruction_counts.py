"""Instructions executed for each element, scheduled against plain C at -O3, on emulated targets.

    python benchmarks/instruction_counts.py helium hexagon ascend

QEMU logs each instruction that it runs. Those from the kernel's entry to its return are counted,
so set-up and called routines are included. A count is not a time.
"""

import argparse
import importlib
import re
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import ml_dtypes
import numpy as np

from examples import mx_dequant
from schedc import Emulator, SchedcError, platforms
from schedc.platforms import ascend
from schedc.platforms.sve import platforms as sve
from schedc.stdlib.arguments import surviving
from schedc.stdlib.scheduling import divide_loop, simplify, unroll_loop

_TRACE = re.compile(r"Trace \d+: \S+ \[\w+/(\w+)/\S+ ?(.*)")
_PACKET_WORD = re.compile(r"0x(\w+):  0x\w{8}\t(\{?)(.*)")


def _normal(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def mx_arguments(rows, columns):
    q = (64 * _normal(rows, columns)).clip(-448, 448).astype(ml_dtypes.float8_e4m3fn)
    scale = np.exp2(4 * _normal(rows, columns // 32)).astype(ml_dtypes.float8_e8m0fnu)
    return {"q": q, "scale": scale, "y": np.zeros((rows, columns), np.float32)}


# The last argument is the output, whose elements the count is divided by.
ARGUMENTS = {
    "exp2": lambda: {"x": 8 * _normal(4096), "y": np.zeros(4096, np.float32)},
    "mx_dequant": lambda: mx_arguments(16, 256),
    "to_half": lambda: {"bits": _normal(4096).view(np.uint32), "y": np.zeros(4096, np.float16)},
    "softmax": lambda: {"x": 4 * _normal(16, 256), "y": np.zeros((16, 256), np.float32)},
    "sgemm": lambda: {"A": _normal(64, 64), "B": _normal(64, 64), "C": _normal(64, 64)},
}


def executed(proc, target, arguments):
    """How many instructions one call runs."""
    if not (isinstance(target.runner, Emulator) and "qemu" in "".join(target.runner.command[:1])):
        raise SystemExit(f"target `{target.name}` does not run under QEMU here")
    qemu, *options = target.runner.command
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "trace")
        command = (qemu, "-singlestep", "-d", "in_asm,exec,nochain", "-D", log, *options)
        proc.compile(replace(target, runner=replace(target.runner, command=command)))(**arguments)
        with log.open() as lines:
            return _count(lines, proc.c_name())


def _count(lines, function):
    """One step is one instruction, except on Hexagon, where it is a packet of several."""
    total, packet_sizes = 0, {}
    for line in lines:
        if word := _PACKET_WORD.match(line):
            if word[2]:
                packet = int(word[1], 16)
                packet_sizes[packet] = 0
            packet_sizes[packet] += 0 if "immext" in word[3] else 1 + word[3].count(";")
        elif step := _TRACE.match(line):
            if total and step[2] in ("schedc_entry", "main"):
                break
            if total or step[2] == function:
                total += packet_sizes.get(int(step[1], 16), 1)
    return total


def per_element(name, platform):
    """For plain C, which the compiler may vectorize as it likes, and for the schedule."""
    example, target = importlib.import_module(f"examples.{name}"), platform.target
    flags = [flag for flag in target.exact_math_flags if "vectorize" not in flag]
    builds = [
        (example.algorithm, replace(target, exact_math_flags=flags)),
        (example.schedule(platform), target),
    ]
    arguments = [ARGUMENTS[name]() for _ in builds]
    counts = [executed(*build, each) for build, each in zip(builds, arguments)]
    plain, scheduled = ([*each.values()][-1] for each in arguments)
    np.testing.assert_allclose(scheduled, plain, rtol=1e-4, atol=1e-4)
    return [count / plain.size for count in counts]


def _at_its_own_length(name):
    """SVE is otherwise emulated with 512 bits, of which only plain C would use all."""
    platform = platforms.get(name)
    if name.startswith("sve"):
        return replace(platform, target=sve.emulated(32 * platform.vector_width()))
    return platform


def duplicating_schedule():
    """Ascend's mx_dequant with no group broadcast and no hardware loop.

    Each row's blocks are unrolled, and scalar code decodes each scale for a duplicate to spread.
    """
    p, nests = mx_dequant.ascend_tiles()
    for nest in nests:
        p = ascend.move_on_chip(p, nest, except_for=["scale"])
        blocks = p.forward(nest).body()[0]
        p = simplify(divide_loop(p, blocks, 32, ["b", "i"], perfect=True))
        p = mx_dequant.one_block(p, p.forward(blocks).body()[0], ascend.PLATFORM)
        for loop in surviving(p, [blocks]):  # a tile one block wide has no such loop left
            p = unroll_loop(p, loop)
    return p


def report_ascend():
    schedules = mx_dequant.schedule(ascend.PLATFORM), duplicating_schedule()
    counts = [ascend.count_instructions(p, **mx_arguments(128, 256)) for p in schedules]
    print("\n| Ascend host model, mx_dequant of 128 x 256 | Scheduled | Unrolled, duplicating |")
    print("|---|---|---|")
    for kind in (*ascend.Counts._fields, "total"):
        print(f"| {kind} | {' | '.join(f'{getattr(each, kind):,}' for each in counts)} |")
    print(f"| for each element | {' | '.join(f'{each.total / 32768:.3f}' for each in counts)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("targets", nargs="+", choices=platforms.names(), metavar="target")
    parser.add_argument("--kernels", nargs="+", choices=ARGUMENTS, default=["exp2", "mx_dequant"])
    options = parser.parse_args()
    if emulated := [name for name in options.targets if name != "ascend"]:
        print("| Target | Kernel | Plain C | Scheduled | Ratio |\n|---|---|---|---|---|")
    for target in emulated:
        for name in options.kernels:
            plain, ours = per_element(name, _at_its_own_length(target))
            print(f"| `{target}` | {name} | {plain:.2f} | {ours:.2f} | {plain / ours:.1f} |")
    if "ascend" in options.targets:
        report_ascend()


if __name__ == "__main__":
    try:
        main()
    except SchedcError as error:
        sys.exit(str(error))
