"""What holds at one point of a procedure, and what its control expressions mean there."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, Protocol

from schedc.analysis import integers
from schedc.analysis.arithmetic import COMPARISONS, arithmetic
from schedc.analysis.examples import Shown, counterexample
from schedc.analysis.usage import index_reads, written_buffers, written_fields
from schedc.analysis.views import Cell, View
from schedc.arith.facts import Facts
from schedc.arith.terms import (
    Affine,
    Choice,
    Formula,
    Lookup,
    all_of,
    any_of,
    at_most,
    choice,
    equal,
    for_all,
    implies,
    less,
    mentions,
    negate,
    number,
    within,
)
from schedc.errors import Culprit, InternalError, SchedcError, SchedcTypeError, SchedulingError
from schedc.ir.binding import Declaration
from schedc.ir.config import ConfigField
from schedc.ir.equivalence import fold_negated_literal
from schedc.ir.expansion import expansion
from schedc.ir.node import Node, Sym
from schedc.ir.nodes import (
    Aligned,
    Alloc,
    Call,
    Cast,
    Const,
    Expr,
    For,
    ForAll,
    If,
    Interval,
    Op,
    Param,
    Proc,
    Read,
    ReadConfig,
    Stmt,
    Stride,
    Var,
    Window,
    WindowStmt,
    WriteConfig,
)
from schedc.ir.paths import Path
from schedc.ir.printing import expr_text
from schedc.ir.scalars import LEAST_SIZES, Scalar
from schedc.ir.traverse import same_nodes

_FOLLOWED_WRITES = 1_000  # of config fields in one call. A tree of calls can make 2^depth.


class Loop(NamedTuple):
    variable: Sym
    lo: Affine
    hi: Affine


class _Binding(NamedTuple):
    declaration: Declaration | ForAll
    meaning: Affine | View


class Values(Protocol):
    """What integer buffers hold at one point. tracking.py follows that, to prove bounds."""

    def concerns(self, comparison: Op) -> bool: ...
    def element(self, root: View, cell: Cell) -> Affine: ...
    def after(self, context: Context, s: Stmt) -> Values: ...
    def forgetting(self, context: Context, s: Stmt) -> Values: ...
    def on_trip(self, before: Context, s: For, inside: Context) -> Values: ...


@dataclass(eq=False, repr=False)
class Context:
    """Facts at one point. Moving on gives a new context and leaves this one as it is.

    Booleans are carried as integers, true when positive. A value that cannot be known, such as
    the outcome of a test on data, is an unknown function of the enclosing loops' variables.
    """

    proc: Proc  # the outermost procedure, also within a callee
    facts: Facts
    loops: tuple[Loop, ...]
    # Symbols are unique, so contexts can share one table and add to it (see `_bound`).
    _bindings: dict[Sym, _Binding]
    _fields: Mapping[ConfigField, Affine]  # those not here still have their value on entry
    _in_callee: bool = False
    values: Values | None = None

    # Getting a context, and moving it.

    @staticmethod
    def signature(proc: Proc) -> Context:
        """The parameters alone, with no assert assumed yet."""
        context = Context(proc, Facts(), (), {}, {})
        for param in proc.params:
            if param.type.is_data:
                context = context._bound(param, context._whole_view(param))
            else:
                context = context._bound(param, Affine.of(param.name))
                if param.type in LEAST_SIZES:
                    context = context.assuming(at_most(LEAST_SIZES[param.type], param.name))
        return context

    @staticmethod
    def entry(proc: Proc) -> Context:
        # Versions of a procedure share their signature, and so what has been derived from it.
        memo = proc.params[0].memo if proc.params else {}
        signature, known = memo.get("entry", ((), None))
        if known and same_nodes(signature, (*proc.params, *proc.asserts)):
            return Context(proc, known.facts.twin(), (), dict(known._bindings), {})
        context = Context.signature(proc)
        for assertion in proc.asserts:
            context = context.assuming(assertion)
        # Whether a buffer may supply an index depends on the body too.
        if not index_reads([*proc.asserts, *(e for param in proc.params for e in param.shape)]):
            kept = replace(context, _bindings=dict(context._bindings))
            memo["entry"] = (*proc.params, *proc.asserts), kept
        return context

    @staticmethod
    def at(proc: Proc, path: Path) -> Context:
        """Just before the statement or gap at `path`."""
        context = Context.entry(proc)
        holder: Proc | Stmt = proc
        for depth, (field, position) in enumerate(path, 1):
            block = getattr(holder, field)
            context = context.after_all(block[:position])
            if depth < len(path):
                holder = block[position]
                context = context.inside(block[position], path[depth][0])
        return context

    def assuming(self, condition: Expr | Formula) -> Context:
        if isinstance(condition, Node):
            condition = self.formula(condition, assumed=True)
        return self._with(facts=self.facts.assume(condition))

    def after_all(self, stmts: Iterable[Stmt]) -> Context:
        for s in stmts:
            self = self.after(s)
        return self

    def after(self, s: Stmt) -> Context:
        if self.values is not None:
            return self._after(s).with_values(self.values.after(self, s))
        return self._after(s)

    def _after(self, s: Stmt) -> Context:
        if type(s) is Alloc:
            return self._bound(s, self._whole_view(s))
        if type(s) is WindowStmt:
            return self._bound(s, self.view(s.rhs, s.name))
        if not written_fields(s):
            return self
        return self._with(fields={**self._fields, **self._fields_after(s)})

    def inside(self, s: Stmt, field: str = "body") -> Context:
        """At the start of a loop's body, on any trip, or of one branch of an `if`."""
        if isinstance(s, If):
            condition = self.formula(s.cond)
            return self.assuming(condition if field == "body" else negate(condition))
        if not isinstance(s, For):
            raise InternalError(f"{type(s).__name__} has no inside")
        if self.values is None and not written_fields(s):
            return self.over(s)
        inner = self.on_any_trip(s)
        if self.values is not None:
            inner = inner.with_values(self.values.on_trip(self, s, inner))
        if not written_fields(s):
            return inner
        loop, fields = inner.loops[-1], dict(inner._fields)
        for key, left in inner._left_by_trips(s, self, at=inner).items():
            fields[key] = choice(equal(loop.variable, loop.lo), self.field_value(key), left)
        return inner._with(fields=fields)

    def over(self, quantifier: For | ForAll) -> Context:
        """With the variable of a loop or an `all(...)` anywhere in its range."""
        # One callee may be entered many times, so its loops need variables of their own.
        is_shared = self._in_callee or isinstance(quantifier, ForAll)
        variable = quantifier.name.copy() if is_shared else quantifier.name
        loop, value, in_range = _ranging(variable, *self.cell((quantifier.lo, quantifier.hi)))
        inner = self._with(self.facts.assume(in_range))
        inner.loops = (*self.loops, loop)
        return inner._bound(quantifier, value)

    def callee(self, call: Call) -> Context:
        """On entry to the callee, its parameters bound to the arguments. No assert is assumed."""
        bindings = {}
        for param, arg in zip(call.callee.params, call.args):
            if param.type.is_control:
                bindings[param.name] = _Binding(param, self.term(arg))
            elif isinstance(arg, Read | Window):
                bindings[param.name] = _Binding(param, self.view(arg))
            else:  # a config field or a computed value, which the callee sees as its own scalar
                own = Param(param.name.copy(), param.type, (), False, param.mem)
                bindings[param.name] = _Binding(param, View(own.name, (), own))
        return Context(self.proc, self.facts, self.loops, bindings, self._fields, True)

    def callee_with_unknowns(self, callee: Proc) -> Context:
        """On entry to a callee whose arguments are yet to be found: each is a new symbol."""
        inner = Context(self.proc, self.facts, self.loops, {}, self._fields, True)
        for param in callee.params:
            own = replace(param, name=param.name.copy())
            meaning = inner._whole_view(own) if param.type.is_data else Affine.of(own.name)
            inner = inner._bound(param, meaning)
        return inner

    def in_step_with(self, other: Context) -> Context:
        """These names, with the facts and the config values of code that runs alongside."""
        return replace(other, _bindings=self._bindings, _in_callee=self._in_callee)

    def on_trip(self, loop: For, value: Affine) -> Context:
        """With the loop's variable standing for this value."""
        return self._bound(loop, value)

    def naming(self, name: Sym, value: Affine) -> Context:
        """With a new control variable that stands for this value."""
        return self._bound(Param(name, Scalar.INDEX, (), False, None), value)

    def with_values(self, values: Values) -> Context:
        return replace(self, values=values)

    def operands(self, e: Expr) -> Iterator[tuple[Context, Expr]]:
        """Each operand of an expression, with what is known when it is evaluated."""
        if type(e) is Op and e.op in ("if", "and", "or"):
            test = e.args[e.op == "if"]
            holds = self.formula(test)
            yield self, test
            if e.op != "or":
                yield self.assuming(holds), e.args[e.op == "and"]
            if e.op != "and":
                yield self.assuming(negate(holds)), e.args[-1]
        else:
            yield from ((self, part) for part in e.operands)

    def _with(
        self, facts: Facts | None = None, fields: Mapping[ConfigField, Affine] | None = None
    ) -> Context:
        facts, fields = facts or self.facts, fields or self._fields
        bindings = self._bindings
        return Context(self.proc, facts, self.loops, bindings, fields, self._in_callee, self.values)

    def _bound(self, declaration: Declaration | ForAll, meaning: Affine | View) -> Context:
        context = self
        if declaration.name in self._bindings:  # a second walk: keep the first one's table whole
            context = self._with()
            context._bindings = dict(self._bindings)
        context._bindings[declaration.name] = _Binding(declaration, meaning)
        return context

    # Config fields.

    def field_value(self, key: ConfigField) -> Affine:
        return self._fields[key] if key in self._fields else Affine.of(Lookup(key))

    def written_value(self, s: WriteConfig) -> Affine:
        """A term that equals `field_value` only if the write would change nothing."""
        kind, rhs = s.config.lookup_type(s.field), fold_negated_literal(s.rhs)
        if kind.is_control:
            return self.term(s.rhs)
        if isinstance(rhs, ReadConfig) and rhs.type is kind:
            return self.field_value((rhs.config, rhs.field))
        if isinstance(rhs, Read) and self._is_constant(rhs.name):
            root, cell = self.buffer(rhs.name).locate(self.cell(rhs.idx))
            return Affine.of(Lookup((root.root, rhs.type, kind), cell))
        return Affine.of(Lookup((rhs, kind))) if isinstance(rhs, Const) else self._unknown()

    def agrees_with(self, other: Context, key: ConfigField) -> bool:
        """Whether the field provably has one value here and there."""
        mine, theirs = self.field_value(key), other.field_value(key)
        if key[0].lookup_type(key[1]).is_bool:
            return self.proves(_same_truth(less(0, mine), less(0, theirs)))
        return self.proves(equal(mine, theirs))

    def _is_constant(self, name: Sym) -> bool:
        """Whether it leads to an argument that the outermost procedure only reads."""
        storage = self.buffer(name).storage
        return storage in self.proc.params and storage.name not in written_buffers(self.proc)

    def _unknown(self) -> Affine:
        return Affine.of(Lookup(object(), tuple(Affine.of(loop.variable) for loop in self.loops)))

    def on_any_trip(self, s: For) -> Context:
        """Inside the loop, with nothing known of what its earlier trips have written."""
        inner = self.over(s)
        if self.values is not None:
            inner = inner.with_values(self.values.forgetting(self, s))
        unknown = {key: inner._unknown() for key in written_fields(s)}
        return inner._with(fields={**self._fields, **unknown}) if unknown else inner

    def without_thread_state(self, fields: Iterable[ConfigField]) -> Context:
        """With nothing known of those of the fields that each thread has for itself."""
        unknown = {key: self._unknown() for key in fields if key[0].is_per_thread}
        return self._with(fields={**self._fields, **unknown})

    def _left_by_trips(self, s: For, before: Context, at: Context) -> dict[ConfigField, Affine]:
        """From within the loop: what is known of fields at a point that follows a trip or more."""
        end, variable = self.after_all(s.body), self.loops[-1].variable
        left = {}
        for key in written_fields(s):
            value = end.field_value(key)
            written = list(_outcomes(value) - {self.field_value(key)})
            if not mentions(value, [variable]):
                left[key] = value
            elif len(written) == 1 and not mentions(written[0], [variable]):
                # Each trip keeps the field or writes this one value, and some trip may have.
                left[key] = choice(less(0, at._unknown()), written[0], before.field_value(key))
        return left

    def _fields_after(self, s: Stmt) -> dict[ConfigField, Affine]:
        keys = written_fields(s)
        match s:
            case WriteConfig():
                return {keys[0]: self.written_value(s)}
            case If():
                condition = self.formula(s.cond)
                then, other = self.after_all(s.body), self.after_all(s.orelse)
                return {
                    k: choice(condition, then.field_value(k), other.field_value(k)) for k in keys
                }
            case For():
                inner = self.on_any_trip(s)
                left, runs = inner._left_by_trips(s, self, at=self), less(*inner.loops[-1][1:])
                values = {k: left[k] if k in left else self._unknown() for k in keys}
                return {k: choice(runs, values[k], self.field_value(k)) for k in keys}
            case Call() if expansion(s.callee).config_writes > _FOLLOWED_WRITES:
                return {k: self._unknown() for k in keys}
            case Call():
                end = self.callee(s).after_all(s.callee.body)
                return {k: end.field_value(k) for k in keys}
        raise InternalError(f"{type(s).__name__} writes no config")

    # Names.

    def declares(self, name: Sym) -> bool:
        return name in self._bindings

    def is_buffer(self, name: Sym) -> bool:
        return name in self._bindings and isinstance(self._bindings[name].meaning, View)

    def declaration(self, name: Sym) -> Declaration:
        declaration = self._bindings[name].declaration
        assert not isinstance(declaration, ForAll)
        return declaration

    def buffer(self, name: Sym) -> View:
        meaning = self._bindings[name].meaning
        assert isinstance(meaning, View)
        return meaning

    def root(self, name: Sym) -> Sym:
        """The parameter or allocation that a buffer or window name leads to."""
        return self.buffer(name).root

    def _whole_view(self, declaration: Param | Alloc) -> View:
        return View(declaration.name, self.cell(declaration.shape), declaration)

    def view(self, e: Read | Window, name: Sym | None = None) -> View:
        """The part of a buffer that a window, an element or a bare name stands for."""
        base = self.buffer(e.name)
        if not e.idx:
            return base.whole()
        offsets = self.cell(i.lo if isinstance(i, Interval) else i for i in e.idx)
        slices = [(dim, i) for dim, i in enumerate(e.idx) if isinstance(i, Interval)]
        shape = tuple([self.term(i.hi) - offsets[dim] for dim, i in slices])
        dims = tuple([dim for dim, _ in slices])
        return View(name or e.name, shape, base.storage, base, offsets, dims)

    def require_index_source(self, e: Read | Window) -> None:
        """Indices from data are fixed functions of their position only if nothing writes them."""
        storage = self.buffer(e.name).storage
        if not isinstance(storage, Param) or storage.name in written_buffers(self.proc):
            problem = "is written here" if isinstance(storage, Param) else "is a local buffer"
            raise SchedcTypeError(
                f"`{storage.name}` cannot supply an index, because it {problem}",
                at=e,
                hint="take indices from an integer argument that the procedure only reads",
            )

    # Expressions.

    def cell(self, indices: Iterable[Expr]) -> Cell:
        return tuple(map(self.term, indices))

    def term(self, e: Expr) -> Affine:
        """The value of a control expression."""
        if type(e) is Var:
            meaning = self._bindings[e.name].meaning
            assert isinstance(meaning, Affine)
            return meaning
        if type(e) is Const and isinstance(e.value, int):
            return number(e.value)
        if type(e) is Op and not e.type.is_bool:
            return arithmetic(e, *map(self.term, e.args))
        match e:
            case ReadConfig():
                return self.field_value((e.config, e.field))
            case Stride():
                return self.buffer(e.name).stride(e.dim)
            case Read():
                self.require_index_source(e)
                return self.element(e)
            case Cast():
                return integers.value_as(self, e.arg, Scalar.I64)
            case Op():
                return choice(self.formula(e), 1, 0)
        raise InternalError(f"`{expr_text(e)}` is not a control expression")

    def element(self, e: Read) -> Affine:
        """The value of an element of an integer buffer."""
        root, cell = self.buffer(e.name).locate(self.cell(e.idx))
        kind = root.storage.type
        if e.type.is_data and kind is not e.type:  # a call whose types have yet to be put right
            return integers.unknown(self, e.type)
        if e.type.is_control or self._is_constant(e.name):
            return Affine.of(Lookup(root.root, cell, *kind.limits))
        return self.values.element(root, cell) if self.values else integers.unknown(self, kind)

    def formula(self, e: Expr, assumed: bool = False) -> Formula:
        """The truth of a condition. `assumed` says that it is a fact to use, not a goal."""
        match e:
            case Op("and" | "or"):
                parts = [self.formula(arg, assumed) for arg in e.args]
                return all_of(parts) if e.op == "and" else any_of(parts)
            case Op(args=(a, _)) if a.type.is_data:
                is_followed = self.values is not None and self.values.concerns(e)
                known = integers.truth(self, e) if is_followed else None
                return less(0, self._unknown()) if known is None else known
            case Op(args=(a, b)) if a.type.is_bool:
                return _same_truth(self.formula(a), self.formula(b))
            case Op(args=(a, b)):
                return COMPARISONS[e.op](self.term(a), self.term(b))
            case Aligned():
                view = self.buffer(e.name)
                return (
                    view.alignment_fact(e.boundary) if assumed else view.starts_aligned(e.boundary)
                )
            case ForAll():
                inner = self.over(e)
                variable, lo, hi = inner.loops[-1]
                return for_all(
                    [variable], implies(within(lo, variable, hi), inner.formula(e.body, assumed))
                )
        return less(0, self.term(e))

    # Questions.

    def constant(self, e: Expr) -> int | None:
        """The value of a control expression that is a number whatever its variables are."""
        return self.term(e).value

    def surely_nonnegative(self, e: Expr) -> bool:
        """Whether bounds alone show it. This never calls the solver."""
        return self.facts.evidently(at_most(0, self.term(e)))

    def proves(self, claim: Expr | Formula) -> bool:
        return self.facts.proves(self.formula(claim) if isinstance(claim, Node) else claim)

    def require(
        self,
        claim: Expr | Formula,
        message: str,
        *,
        culprits: Iterable[Culprit] = (),
        hint: str = "",
        error: type[SchedcError] = SchedulingError,
    ) -> None:
        """Refuse unless the claim is proved. `message` completes "could not prove that ..."."""
        goal = self.formula(claim) if isinstance(claim, Node) else claim
        if not self.facts.proves(goal):
            refusal = error(f"could not prove that {message}", culprits=culprits, hint=hint)
            raise refusal._ending_with(lambda: self.counterexample(negate(goal)))

    def variables(self) -> list[Shown]:
        """The control parameters and loop variables, for showing in an example."""
        params = [p for p in self.proc.params if p.type.is_control]
        shown = [Shown(p.name.text, Affine.of(p.name), p.type.is_bool) for p in params]
        return shown + [Shown(v.text, Affine.of(v)) for v, _, _ in self.loops]

    def counterexample(self, formula: Formula) -> str:
        """The end of a sentence that gives values under which the formula holds."""
        return counterexample(self.facts, formula, self.variables())


@lru_cache(maxsize=256)
def _ranging(variable: Sym, lo: Affine, hi: Affine) -> tuple[Loop, Affine, Formula]:
    """A loop, its variable and that this is in range. Each step enters the same loops again."""
    value = Affine.of(variable)
    return Loop(variable, lo, hi), value, within(lo, value, hi)


def _same_truth(a: Formula, b: Formula) -> Formula:
    return a == b or all_of([implies(a, b), implies(b, a)])


def _outcomes(term: Affine) -> set[Affine]:
    """The terms between which it chooses."""
    found, pending = set(), [term]
    while pending:
        if (part := pending.pop()) not in found:
            found.add(part)
            pending += _branches(part)
    return {part for part in found if not _branches(part)}


def _branches(term: Affine) -> tuple[Affine, ...]:
    atom = next(iter(term.terms), None)
    if isinstance(atom, Choice) and term == Affine.of(atom):
        return atom.then, atom.otherwise
    return ()
