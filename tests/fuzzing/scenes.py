"""Picking statements, expressions and names of a procedure at random, through its cursors."""

from __future__ import annotations

import re
from functools import cached_property

from tests.fuzzing.writing.names import COLLIDING

WRITES = ("Assign", "Reduce")
SCOPES = ("For", "If")


class NoPlace(Exception):
    """The procedure has nothing that the operation could be tried on."""


class Part:
    """A statement or an expression. It prints as the Python that makes its cursor from `p`."""

    def __init__(self, cursor, code, parent):
        self.cursor, self.code, self.parent = cursor, code, parent
        self.kind = type(cursor).__name__.removesuffix("Cursor")

    def __str__(self):
        return self.code

    @cached_property
    def name(self):
        """What it declares, reads, writes or applies, if anything."""
        getter = getattr(self.cursor, "op", None) or getattr(self.cursor, "name", None)
        return getter and getter()

    @cached_property
    def operands(self):
        found = []
        for field in ("cond", "lo", "hi", "lhs", "rhs", "arg", "winexpr"):
            if hasattr(self.cursor, field):
                found.append(Part(getattr(self.cursor, field)(), f"{self}.{field}()", self))
        for field in ("idx", "args"):
            for k, item in enumerate(getattr(self.cursor, field, tuple)()):
                ends = {"[0]": item[0], "[1]": item[1]} if isinstance(item, tuple) else {"": item}
                found += [Part(e, f"{self}.{field}()[{k}]{end}", self) for end, e in ends.items()]
        return found

    @cached_property
    def exprs(self):
        """Its operands, and theirs."""
        return [e for operand in self.operands for e in (operand, *operand.exprs)]

    @property
    def statement(self):
        return self if isinstance(self, Statement) else self.parent.statement

    @property
    def is_data(self):
        return self.kind != "Range" and self.cursor.type().is_numeric()

    def is_op(self, *names):
        return self.kind in ("BinaryOp", "ExternFunction") and self.name in names and self.is_data


class Statement(Part):
    def __init__(self, cursor, code, parent, block):
        super().__init__(cursor, code, parent)
        self.block, self.position = block, len(block)
        self.body = _block(cursor.body(), f"{code}.body()", self) if self.kind in SCOPES else []
        orelse = self.kind == "If" and cursor.orelse()
        self.orelse = _block(orelse, f"{code}.orelse()", self) if orelse else []

    @cached_property
    def inside(self):
        return [s for child in (*self.body, *self.orelse) for s in (child, *child.inside)]

    @property
    def ancestors(self):
        return [*self.parent.ancestors, self.parent] if self.parent else []

    @property
    def loops(self):
        return [s for s in self.ancestors if s.kind == "For"]

    @property
    def next(self):
        return next(iter(self.block[self.position + 1 :]), None)

    @property
    def rhs(self):
        return self.operands[0]

    @cached_property
    def words(self):
        return set(re.findall(r"\w+", str(self.cursor)))

    def accesses(self):
        """The reads, writes and windows of data, in it or below it."""
        parts = [part for s in (self, *self.inside) for part in (s, *s.exprs)]
        return [e for e in parts if e.kind in (*WRITES, "Read", "WindowExpr") and e.is_data]

    def visible(self):
        """The local declarations that it can name."""
        found = {}
        for s in (*self.ancestors, self):
            found |= {d.name: d for d in s.block[: s.position] if d.kind in ("Alloc", "WindowStmt")}
            found |= {s.name: s} if s.kind == "For" and s is not self else {}
        return found


def _block(cursors, code, parent):
    block = []
    for k, cursor in enumerate(cursors):
        block.append(Statement(cursor, f"{code}[{k}]", parent, block))
    return block


def statements(p):
    return [s for top in _block(p.body(), "p.body()", None) for s in (top, *top.inside)]


class Scene:
    """One version of a procedure, and ways to pick among its parts."""

    def __init__(self, procedure, rng, platform="c"):
        self.rng, self.platform, self.stmts = rng, platform, statements(procedure)
        self.title = procedure.name()
        self.params = {arg.name(): arg for arg in procedure.args()}

    def pick(self, *options):
        if not options:
            raise NoPlace
        return self.rng.choice(options)

    def rarely(self):
        """Whether to try a place that is very likely to be refused."""
        return self.rng.random() < 0.1

    def stmt(self, *kinds, where=lambda s: True):
        return self.pick(*[s for s in self.stmts if (not kinds or s.kind in kinds) and where(s)])

    def pair(self, fits):
        """A statement that fits with the next one."""
        return self.stmt(where=lambda s: s.next and fits(s, s.next))

    def gap(self):
        s = self.stmt()
        return s, f"{s}.{self.pick('before', 'after')}()"

    def block(self):
        s = self.stmt()
        stmts = s.block[s.position :][: self.pick(1, 1, 2, 3, 9)]
        return stmts, f"{s}.expand(0, {len(stmts) - 1})"

    def array(self, rank=1):
        """A local array, and its extents."""
        alloc = self.stmt("Alloc", where=lambda s: len(shape_of(s.cursor)) >= rank)
        return alloc, shape_of(alloc.cursor)

    def param(self, fits):
        fitting = [k for k, arg in enumerate(self.params.values()) if fits(arg)]
        return f"p.args()[{self.pick(*fitting)}]"

    @cached_property
    def exprs(self):
        return [e for s in self.stmts for e in s.exprs]

    def expr(self, fits):
        return self.pick(*filter(fits, self.exprs))

    @cached_property
    def has_config(self):
        return any("Cfg" in s.words for s in self.stmts if not s.parent)

    def variable(self, s):
        names = [loop.name for loop in s.loops] * 2
        names += [name if name in self.params else "1" for name in "nk"]
        names += ["Cfg.n % 3"] * self.has_config + ["at[1]"] * ("at" in self.params)
        return self.pick(*names)

    def index(self, s):
        v = self.variable(s)
        return self.pick("0", "1", "2", v, v, f"{v} + 1", f"{v} / 2")

    def name(self, usual):
        """Sometimes one that is taken, here or in the C."""
        taken = self.pick(*[name for name in self.params if name != "at"], "n", "k", "i", "t")
        return self.pick(usual, usual, taken, self.pick(*COLLIDING))

    def new_callee(self):
        taken = {s.cursor.subproc().name() for s in self.stmts if s.kind == "Call"} | {self.title}
        free = [name for name in COLLIDING if name not in taken]
        return self.pick(*free) if self.rarely() else f"part{self.rng.randrange(10**6)}"


def shape_of(declaration):
    return list(declaration.shape()) if declaration.is_tensor() else []
