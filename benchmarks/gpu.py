"""The GPU examples against PyTorch and Triton, as shares of the device's copy bandwidth.

    python benchmarks/gpu.py [--no-tests]

It first runs the tests that need a device, and again under each compute-sanitizer tool if that is
installed. It needs nvcc, and a CUDA build of PyTorch 2.7 or later, which brings Triton.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from timing import duration, race

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT))

CALLS = 20  # in one CUDA graph, so that no contestant pays for Python
SOFTMAX_SHAPES = (65536, 1024), (16384, 4096), (4096, 16384)
SIDE = 8192


def device_tests_pass():
    tests = [sys.executable, "-m", "pytest", "-q", "tests/gpu", "-k", "on_device"]
    commands = [tests]
    if sanitizer := shutil.which("compute-sanitizer"):
        options = ["--error-exitcode", "1", "--target-processes", "application-only"]
        tools = "memcheck", "racecheck", "synccheck"
        commands += [[sanitizer, "--tool", tool, *options, *tests] for tool in tools]
    else:
        print("compute-sanitizer is not installed")
    return all(subprocess.run(command, cwd=ROOT).returncode == 0 for command in commands)


def workloads(torch, peers, compiled):
    """Each one's title, inputs, output, and a function for each contestant that fills that."""

    def random(*shape):
        return torch.randn(shape, device="cuda")

    for shape in SOFTMAX_SHAPES:
        x, y = random(*shape), random(*shape)
        yield "softmax {} × {}".format(*shape), [x], y, {
            "schedc": lambda x=x, y=y: compiled["softmax"](x=x, y=y),
            "PyTorch": lambda x=x, y=y: torch.softmax(x, 1, out=y),
            "Triton": lambda x=x, y=y: peers.softmax(x, y),
        }  # fmt: skip

    x, y = random(SIDE, SIDE), random(SIDE, SIDE)
    q = x.to(torch.float8_e4m3fn)
    codes = torch.randint(100, 150, (SIDE, SIDE // 32), dtype=torch.uint8, device="cuda")
    scale, blocks = codes.view(torch.float8_e8m0fnu), (SIDE, SIDE // 32, -1)
    yield f"mx_dequant {SIDE} × {SIDE}", [q, scale], y, {
        "schedc": lambda: compiled["mx_dequant"](q=q, scale=scale, y=y),
        "PyTorch": lambda: torch.mul(
            q.view(blocks).float(), scale.view(blocks).float(), out=y.view(blocks)
        ),
        "Triton": lambda: peers.mx_dequant(q, codes, y),
    }  # fmt: skip
    yield f"transpose {SIDE} × {SIDE}", [x], y, {
        "schedc": lambda: compiled["transpose"](x=x, y=y),
        "PyTorch": lambda: y.copy_(x.T),
        "Triton": lambda: peers.transpose(x, y),
    }  # fmt: skip

    flat, powers, halves = x.view(-1), y.view(-1), y.view(-1).half()
    yield f"exp2 {SIDE**2:,}", [flat], powers, {
        "schedc": lambda: compiled["exp2"](x=flat, y=powers),
        "PyTorch": lambda: torch.exp2(flat, out=powers),
        "Triton": lambda: peers.elementwise(flat, powers, exp2=True),
    }  # fmt: skip
    yield f"to_half {SIDE**2:,}", [flat], halves, {
        "schedc": lambda: compiled["to_half"](bits=flat.view(torch.uint32), y=halves),
        "PyTorch": lambda: halves.copy_(flat),
        "Triton": lambda: peers.elementwise(flat, halves, exp2=False),
    }  # fmt: skip


def require_agreement(torch, output, contestants):
    results = {}
    for label, function in contestants.items():
        output.fill_(float("nan"))
        function()
        results[label] = output.clone()
    for result in results.values():
        torch.testing.assert_close(result, results["PyTorch"], rtol=1e-5, atol=0)


def replayed(torch, function):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(CALLS):
            function()
    return lambda: (graph.replay(), torch.cuda.synchronize())


def measure():
    import gpu_peers
    import torch

    from examples import exp2, mx_dequant, softmax, to_half, transpose
    from schedc import platforms

    cuda = platforms.get("cuda")
    compiled = {
        example.__name__.rpartition(".")[2]: example.schedule(cuda).compile(target=cuda)
        for example in (exp2, mx_dequant, softmax, to_half, transpose)
    }
    source, copy = torch.zeros((2, SIDE, SIDE), device="cuda")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    for title, inputs, output, contestants in workloads(torch, gpu_peers, compiled):
        require_agreement(torch, output, contestants)
        contestants["copy"] = lambda: copy.copy_(source)
        timings = race({label: replayed(torch, f) for label, f in contestants.items()}, rounds=15)
        bandwidth = 2 * source.nbytes / timings.pop("copy").median
        least = sum(tensor.nbytes for tensor in (*inputs, output)) / bandwidth
        print(f"{title} (copy: {CALLS * bandwidth / 1e9:,.0f} GB/s)")
        for label, timing in timings.items():
            share = least / timing.median
            print(f"  {label:8} {duration(timing.median / CALLS):>9}  {share:4.0%} of copy")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--no-tests", action="store_true", help="only measure")
    options = parser.parse_args()

    from schedc import platforms

    if obstacle := platforms.get("cuda").target.runner.obstacle():
        sys.exit(f"nothing to measure: {obstacle}")
    if not options.no_tests and not device_tests_pass():
        sys.exit("the device tests failed")
    measure()


if __name__ == "__main__":
    main()
