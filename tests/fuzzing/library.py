"""The config, externs, memories and callees that random programs use; programs as text."""

from __future__ import annotations

import re
import textwrap

from schedc import DRAM, Extern, config, instr_from_source, proc_from_source
from schedc.libs import externs
from schedc.libs.memories import DRAM_STACK, DRAM_STATIC
from schedc.platforms.portable import fence, prefetch
from tests.fuzzing.scenes import statements


@config
class Cfg:
    n: index
    on: bool
    gain: f32
    step: stride


class Boosted(Extern):
    """Its C has a global and a function whose names a program may well use too."""

    def typecheck(self, args):
        return args[0].type

    def globl(self, prim_type):
        return "static const int level = 4;\nstatic inline int weight(void) { return 1; }"

    def compile(self, args, prim_type):
        return f"(({args[0]}) * ({prim_type})(level * weight()))"

    def interpret(self, args):
        return args[0] * 4


boosted = Boosted("boosted")

_CALLEES = """
def copy(n: size, dst: [f32][n], src: [f32][n]):
    for i in seq(0, n):
        dst[i] = src[i]

def axpy(n: size, alpha: f32, src: [f32][n], dst: [f32][n]):
    for i in seq(0, n):
        dst[i] += alpha * src[i]

def total(n: size, src: [f32][n], out: f32):
    t: f32
    t = 0.0
    for i in seq(0, n):
        t += src[i]
    out = t

def first_half(dst: [f32][4]):
    w = dst[0:2]
    for i in seq(0, 2):
        w[i] = w[i] + 1.0

def poke(k: index, dst: [f32][4]):
    if k >= 0 and k < 4:
        dst[k] = 2.0

def by_stride(dst: [f32][2]):
    if stride(dst, 0) == 1:
        dst[0] = 1.0
    else:
        dst[1] = 3.0

def dense(dst: f32[4]):
    dst[0] += dst[3]
    copy(2, dst[2:4], dst[0:2])

def corner(dst: [f32][2, 2]):
    dst[0, 1] = dst[1, 0]

def set_count(k: index):
    Cfg.n = k

def counting_copy(n: size, dst: [f32][n], src: [f32][n]):
    Cfg.n = 2
    for i in seq(0, n):
        dst[i] = src[i]

def counted_copy(n: size, dst: [f32][n], src: [f32][n]):
    assert Cfg.n == n
    for i in seq(0, n):
        dst[i] = src[i]

def amplify(dst: [f32][2]):
    if Cfg.on:
        dst[Cfg.n % 2] = dst[0] * Cfg.gain

def mute(dst: [f32][2]):
    dst[1] = Cfg.gain
    Cfg.gain = 0.0

def add_pair(dst: [f32][2], src: [f32][2]):
    assert stride(dst, 0) == 1
    assert stride(src, 0) == 1
    for i in seq(0, 2):
        dst[i] += src[i]

def idle(k: index):
    pass

def touch(mark: index, place: R):
    noop(mark, place)
"""
_TEMPLATES = {
    "add_pair": "for (int i = 0; i < 2; i++) (&{dst_data})[i] += (&{src_data})[i];",
    "idle": "(void){k};",
    "touch": "(void){mark}, (void)&{place_data};",
}

NAMES = {
    **{"Cfg": Cfg, "boosted": boosted, "prefetch": prefetch, "fence": fence},
    **{name: getattr(externs, name) for name in ("relu", "select", "fmaxf", "expf", "sigmoid")},
    **{"DRAM": DRAM, "DRAM_STACK": DRAM_STACK, "DRAM_STATIC": DRAM_STATIC},
}
_SOURCES = {"prefetch": str(prefetch), "fence": str(fence)}


def definitions(source):
    """The text of each `def`, by its name."""
    texts = re.split(r"^(?=def )", textwrap.dedent(source), flags=re.M)[1:]
    return {text[4 : text.index("(")]: text for text in texts}


for _name, _text in definitions(_CALLEES).items():
    _SOURCES[_name] = _text
    if _name in _TEMPLATES:
        NAMES[_name] = instr_from_source(_text, _TEMPLATES[_name], names=dict(NAMES))
    else:
        NAMES[_name] = proc_from_source(_text, NAMES)


def define(source):
    """The last of the procedures in the source, which may call those before it."""
    names = dict(NAMES)
    for name, text in definitions(source).items():
        p = names[name] = proc_from_source(text, names)
    return p


def with_library(source):
    """The source, after that of the callees above which it needs."""
    for name, text in reversed(_SOURCES.items()):
        if re.search(rf" {name}\(", source):
            source = f"{text}\n{source}"
    return source


def callees(p):
    """Every procedure that `p` reaches, each after those that it calls."""
    found = {}
    for callee in (s.cursor.subproc() for s in statements(p) if s.kind == "Call"):
        if id(callee._ir) not in found:
            found |= {id(each._ir): each for each in (*callees(callee), callee)}
    return list(found.values())


def listing(p):
    """The procedure as printed, after all that it calls."""
    return "\n".join("@instr\n" * each.is_instr() + str(each) for each in [*callees(p), p])


def own_source(p):
    """What `define` needs to make it again."""
    return "\n".join(str(each) for each in [*callees(p), p] if each.name() not in NAMES)
