"""Picking statements, expressions and names of a procedure at random."""

from __future__ import annotations

from functools import cached_property

from schedc.cursors.places import walk_routes
from schedc.ir.nodes import *
from schedc.ir.paths import ancestors, block_around, sibling, walk_paths
from schedc.ir.traverse import reachable_procs, walk_exprs


class NoPlace(Exception):
    """The procedure has nothing that the primitive could be tried on."""


def cursor(path):
    return "p" + "".join(f".{field}()[{position}]" for field, position in path)


class Scene:
    """One version of a procedure, and ways to pick among its parts."""

    def __init__(self, procedure, rng):
        self.ir, self.rng = procedure._ir, rng
        self.stmts = dict(walk_paths(self.ir))
        self.params = {param.name.text for param in self.ir.params}

    def pick(self, *options):
        if not options:
            raise NoPlace
        return self.rng.choice(options)

    def rarely(self):
        """Whether to try a place that is very likely to be refused."""
        return self.rng.random() < 0.1

    def stmt(self, kind=Stmt, where=lambda path, s: True):
        found = [(p, s) for p, s in self.stmts.items() if isinstance(s, kind) and where(p, s)]
        return self.pick(*found)

    def at(self, kind=Stmt, where=lambda path, s: True):
        return cursor(self.stmt(kind, where)[0])

    def after(self, path):
        return self.stmts.get(sibling(path, 1))

    def pair(self, fits):
        """The path of a statement that fits with the next one."""
        return self.stmt(Stmt, lambda p, s: self.after(p) and fits(s, self.after(p)))[0]

    def inside(self, path):
        return [(p, s) for p, s in self.stmts.items() if p[: len(path)] == path and p != path]

    def gap(self):
        path = self.stmt()[0]
        return path, f"{cursor(path)}.{self.pick('before', 'after')}()"

    def block(self):
        path = self.stmt()[0]
        stmts = block_around(self.ir, path)[path[-1][1] :][: self.pick(1, 1, 2, 3, 9)]
        return path, stmts, f"{cursor(path)}.expand(0, {len(stmts) - 1})"

    def array(self, rank=1):
        path, alloc = self.stmt(Alloc, lambda _, s: len(s.shape) >= rank)
        return cursor(path), alloc, self.rng.randrange(len(alloc.shape))

    @cached_property
    def exprs(self):
        """Each expression but the targets of writes, with its statement's path and its cursor."""
        return [
            (path, e, f"{cursor(path)}._operand{route}")
            for path, s in self.stmts.items()
            for route, e in walk_routes(s)
            if route != (0,) or not isinstance(s, Assign | Reduce)
        ]

    def expr(self, fits):
        return self.pick(*[found for found in self.exprs if fits(found[1])])

    def loops_round(self, path):
        return [s for _, s in ancestors(self.ir, path) if isinstance(s, For)]

    @cached_property
    def has_config(self):
        return any(isinstance(e, ReadConfig) for e in walk_exprs(self.ir.body))

    def variable(self, path):
        names = [loop.name.text for loop in self.loops_round(path)] * 2
        names += [name if name in self.params else "1" for name in "nk"]
        names += ["Cfg.n % 3"] * self.has_config + ["at[1]"] * ("at" in self.params)
        return self.pick(*names)

    def index(self, path):
        v = self.variable(path)
        return self.pick("0", "1", "2", v, v, f"{v} + 1", f"{v} / 2")

    def name(self, *usual):
        """Sometimes one that is taken, or that C reserves."""
        return self.pick(*usual * 4, "x", "n", "i", "t", "int")

    def new_callee(self):
        return f"part{len(reachable_procs([self.ir]))}_{self.rng.randrange(10**6)}"
