"""Primitives load on first use, and until then pass for the functions that they stand for."""

import functools
import inspect
import pickle
import pkgutil
import pydoc
import re
import subprocess
import sys
import typing
from importlib import import_module

import pytest

from schedc import API_scheduling, Procedure, proc_from_source, rewrites
from schedc.rewrites.catalog import MODULES
from schedc.stdlib.scheduling import divide_loop, is_atomic_scheduling_op, rename


def test_every_primitive_is_listed_under_its_module():
    found = {}
    for info in pkgutil.walk_packages(rewrites.__path__, "schedc.rewrites."):
        members = vars(import_module(info.name))
        offered = [n for n in members.get("__all__", ()) if is_atomic_scheduling_op(members[n])]
        if offered:
            found[info.name.removeprefix("schedc.rewrites.")] = set(offered)
    assert found == {module: set(names.split()) for module, names in MODULES.items()}
    for_editors = re.findall(r"rewrites\.(\S+) import \*", inspect.getsource(API_scheduling))
    assert set(for_editors) == set(found)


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
    heavy = {"numpy", "lark", "ctypes", "schedc.rewrites.vectors"}
    assert "schedc.rewrites.control.tiling" in loaded and not heavy.intersection(loaded)


def test_a_primitive_passes_for_a_function_with_those_who_inspect_or_wrap_it():
    wrapper = functools.wraps(divide_loop)(lambda *args, **kwargs: divide_loop(*args, **kwargs))
    assert is_atomic_scheduling_op(wrapper)
    assert inspect.getfullargspec(divide_loop).varargs
    assert typing.get_type_hints(divide_loop)["perfect"] is bool
    assert wrapper.__annotations__.keys() > {"proc", "perfect"}


def test_cloudpickle_sends_a_primitive_by_name():
    dumps = pytest.importorskip("cloudpickle").dumps
    assert pickle.loads(dumps(divide_loop)) is divide_loop
