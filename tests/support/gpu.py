"""Running GPU kernels on NumPy arrays: on the host model under ThreadSanitizer, or on a device."""

import importlib.util
import re
import subprocess
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from schedc import platforms
from schedc.platforms import gpu
from schedc.runtime.tools import find_program
from schedc.stdlib.scheduling import rename
from tests.support.snippets import snippet

CUDA, AMDGCN = platforms.get("cuda"), platforms.get("amdgcn")
PLACES = ["cuda_model", "amdgcn_model", "on_device"]


def kernel(signature, body, name="kernel", **names):
    """A procedure that may use the GPU library's names."""
    return rename(snippet(signature, body, **vars(gpu), **names), name)


def platform_at(place):
    """Skips the test if the place is a GPU, and there is none."""
    if place == "on_device":
        if obstacle := CUDA.target.runner.obstacle():
            pytest.skip(obstacle)
        pytest.importorskip("torch")
    return AMDGCN if place == "amdgcn_model" else CUDA


@cache
def sanitized(platform):
    """clang's ThreadSanitizer comes first, since gcc's fails under some kernels' address layout."""
    model, checks = platform.model, ("-fsanitize=thread,alignment", "-fno-sanitize-recover=all")
    return replace(model, compilers=model.compilers[::-1], flags=(*model.flags, *checks))


def run(p, place, **arguments):
    """Arrays change in place."""
    if place != "on_device":
        return p.compile(target=sanitized(platform_at(place)), opt="-O0")(**arguments)
    arrays = {name: a for name, a in arguments.items() if isinstance(a, np.ndarray)}
    copies = {name: _to_device(a) for name, a in arrays.items()}
    p.compile(target="cuda")(**arguments | {name: view for name, (view, _) in copies.items()})
    for name, (_, bits) in copies.items():
        arrays[name].view(f"i{bits.element_size()}")[...] = bits.cpu().numpy()


def _to_device(array):
    import torch

    bits = torch.from_numpy(array.view(f"i{array.itemsize}").copy()).cuda()
    return bits.view(getattr(torch, array.dtype.name)), bits


def sass(source):
    """Each kernel's sm_90 opcodes, and the registers and local bytes that ptxas reports for it."""
    tool = find_program("nvdisasm")
    if not tool and (package := importlib.util.find_spec("nvidia")):
        folders = map(Path, package.submodule_search_locations)
        tool = next((found for f in folders for found in f.glob("*/bin/nvdisasm")), None)
    if not tool:
        pytest.skip("pip install nvidia-cuda-nvdisasm")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.cu").write_text(source)
        options = {"cwd": folder, "capture_output": True, "text": True, "check": True}
        command = ["nvcc", "-O3", "-arch=sm_90", "-cubin", "-Xptxas", "-v", "k.cu"]
        log = subprocess.run(command, **options).stderr
        listing = subprocess.run([tool, "-c", "k.cubin"], **options).stdout
    found = {}
    for part in listing.split("\n.text.")[1:]:
        name = part.partition(":")[0]
        opcodes = re.findall(r"^\s+/\*[0-9a-f]{4}\*/\s+(?:@\S+ )?([\w.]+)", part, re.MULTILINE)
        usage = re.search(rf"for {name}\n\s*(\d+) bytes stack.*?Used (\d+) registers", log, re.S)
        # Without the padding, and the branch that follows the last exit.
        found[name] = [op for op in opcodes if op != "NOP"][:-1], int(usage[2]), int(usage[1])
    return found
