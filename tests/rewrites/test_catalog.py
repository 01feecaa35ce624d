"""The primitives as Python objects: offered, documented, pickled and light to import."""

import inspect
import pickle
import pkgutil
import pydoc
import re
import subprocess
import sys
from importlib import import_module

from schedc import Procedure, proc_from_source, rewrites
from schedc.authoring import primitives
from schedc.stdlib.scheduling import divide_loop, lockstep, rename


def test_every_primitive_is_offered():
    for info in pkgutil.walk_packages(rewrites.__path__, "schedc.rewrites."):
        members = vars(import_module(info.name))
        for name in members.get("__all__", ()):
            assert getattr(primitives, name) is members[name]


def test_a_primitive_pickled_in_format_1_opens():
    stored = b"cschedc.rewrites.catalog\n_primitive\n(Vdivide_loop\ntR."
    assert pickle.loads(stored) is divide_loop
    assert pickle.loads(stored.replace(b"divide_loop", b"lockstep")) is lockstep


def test_a_primitive_has_help_pickles_and_binds_as_a_method():
    assert re.search(r"divide_loop\(\s*proc", pydoc.plain(pydoc.render_doc(divide_loop)))
    assert "Example:" in inspect.getdoc(divide_loop)
    assert pickle.loads(pickle.dumps(divide_loop)) is divide_loop
    p = proc_from_source("def f(): pass")
    assert rename.__get__(p, Procedure)("g").name() == "g"


def test_a_plain_schedule_loads_no_heavy_module():
    script = """
import sys
from schedc import *
from schedc.stdlib.scheduling import *
p = proc_from_source('''
def f(n: size, x: f32[n], y: f32[n]):
    assert n % 8 == 0
    for i in seq(0, n):
        x[i] = 1.0
        y[i] = x[i]
''')
p = divide_loop(p, "i", 8, ["io", "ii"], perfect=True)
compile_procs_to_strings([simplify(fission(p, p.find("x[_] = _").after()))], "f.h")
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    heavy = {"numpy", "ctypes", "pathlib", "schedc.rewrites.unification", "schedc.rewrites.vectors"}
    assert "schedc.rewrites.control.tiling" in loaded and not heavy.intersection(loaded)
