"""The verifier: scopes, types, ranks, unique binders and tags, and the size limits.

It checks only what differs between two versions of a procedure. A name out of scope can be the
user's doing and is reported to the caller; any other fault is a bug in a rewrite.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter, indexOf, is_
from typing import NamedTuple

from schedc.errors import InternalError, LimitError
from schedc.ir.binding import NAMING_KINDS, Declaration, NamingExpr
from schedc.ir.hints import noop_only_params
from schedc.ir.limits import MAX_EXPRESSION_DEPTH, MAX_NESTING, require_statement_count
from schedc.ir.node import Sym
from schedc.ir.nodes import (
    Alloc,
    Assign,
    Call,
    Expr,
    For,
    ForAll,
    If,
    Interval,
    Noop,
    Op,
    Param,
    Proc,
    Read,
    Reduce,
    Stmt,
    Stride,
    Var,
    Window,
    WindowStmt,
    WriteConfig,
)
from schedc.ir.paths import Path, Region, declarations_at, rest_of_block, stmts_in
from schedc.ir.printing import expr_text, stmt_head
from schedc.ir.scalars import Scalar
from schedc.ir.traverse import Block, blocks, operands, same_nodes, walk_stmts

Scope = dict[Sym, Declaration]


class Change(NamedTuple):
    """`region` of the new procedure holds all that is new; `removed` stood there before."""

    region: Region
    removed: Block


class Dangling(NamedTuple):
    """A use of a name that is not in scope."""

    stmt: Stmt
    use: NamingExpr


def find_change(old: Proc, new: Proc) -> Change:
    """The smallest run of statements outside which everything means what it did."""
    if not (same_nodes(old.params, new.params) and same_nodes(old.asserts, new.asserts)):
        return Change(Region((("body", 0),), len(new.body)), old.body)
    holder: Path = ()
    field, before, after = "body", old.body, new.body
    while True:
        start = _common_length(before, after)
        end = _common_length(before[start:][::-1], after[start:][::-1])
        removed, added = before[start : len(before) - end], after[start : len(after) - end]
        path = (*holder, (field, start))
        inner = len(removed) == len(added) == 1 and _only_changed_block(removed[0], added[0])
        if not inner:
            break
        holder, (field, before, after) = path, inner
    if not set(_declarations(removed)) <= set(_declarations(added)):
        return Change(rest_of_block(new, path), before[start:])
    return Change(Region(path, len(added)), removed)


def _common_length(a: Block, b: Block) -> int:
    try:
        return indexOf(map(is_, a, b), False)
    except ValueError:
        return min(len(a), len(b))


def _declarations(stmts: Block) -> Iterator[Stmt]:
    return (s for s in stmts if type(s) is Alloc or type(s) is WindowStmt)


def _only_changed_block(old: Stmt, new: Stmt) -> tuple[str, Block, Block] | None:
    match old, new:
        case For(), For() if old.name is new.name and old.mode is new.mode:
            pass
        case If(), If():
            pass
        case _:
            return None
    if old.tag is not new.tag or not same_nodes(operands(old), operands(new)):
        return None
    pairs = zip(blocks(old), blocks(new))
    changed = [(field, a, b) for (field, a), (_, b) in pairs if a is not b]
    return changed[0] if len(changed) == 1 else None


def verify_change(proc: Proc, change: Change) -> list[Dangling]:
    """Check the changed region, and give its uses of names that are out of scope."""
    start = change.region.start
    stmts = stmts_in(proc, change.region)
    checker = _Checker()
    if start == (("body", 0),):
        checker.signature(proc)
    checker.block(stmts, {d.name: d for d in declarations_at(proc, start)}, len(start) - 1)
    return checker.dangling


def verify_proc(proc: Proc) -> None:
    """Check a whole procedure."""
    for stmt, use in verify_change(proc, Change(rest_of_block(proc, (("body", 0),)), ())):
        raise InternalError(f"`{use.name}` is out of scope in `{stmt_head(stmt)}`")
    _Census(set()).add(proc.body)


def verify_identities(old: Proc, new: Proc, change: Change) -> None:
    """Check that no two statements share a tag or a binder, and that there are not too many.

    The census moves from the old version to the new, so a step costs only what it changed.
    """
    census = _take_census(old)
    census.remove(change.removed)
    census.add(stmts_in(new, change.region))
    require_statement_count(census.statements)
    new.memo["census"] = census


def statement_count(proc: Proc) -> int:
    census = proc.memo["census"] = _take_census(proc)
    return census.statements


@dataclass(eq=False, repr=False)
class _Census:
    identities: set[object]
    statements: int = 0

    def add(self, stmts: Block) -> None:
        for s in walk_stmts(stmts):
            self.statements += 1
            for identity in _identities(s):
                if identity in self.identities:
                    raise InternalError(f"`{stmt_head(s)}` was copied without `binding.clone`")
                self.identities.add(identity)

    def remove(self, stmts: Block) -> None:
        for s in walk_stmts(stmts):
            self.statements -= 1
            self.identities.difference_update(_identities(s))


def _identities(s: Stmt) -> tuple[object, ...]:
    binds = type(s) is For or type(s) is Alloc or type(s) is WindowStmt
    return (s.tag, s.name) if binds else (s.tag,)  # type: ignore[union-attr]


def _take_census(proc: Proc) -> _Census:
    census: _Census | None = proc.memo.pop("census", None)
    if census is None:
        census = _Census(set())
        census.add(proc.body)
    return census


class _Checker:
    def __init__(self) -> None:
        self.dangling: list[Dangling] = []

    def signature(self, proc: Proc) -> None:
        scope: Scope = {}
        for param in proc.params:
            self.closed(param.shape, scope)
            scope[param.name] = param
        self.closed(proc.asserts, scope)

    def closed(self, exprs: Sequence[Expr], scope: Scope) -> None:
        for use in _uses(exprs):
            if use.name not in scope:
                raise InternalError(f"`{use.name}` is out of scope in the signature")
            _check_use(use, scope[use.name])

    def block(self, stmts: Block, scope: Scope, nesting: int) -> None:
        if nesting > MAX_NESTING and stmts:
            raise LimitError(
                f"loops and ifs would nest more than {MAX_NESTING} deep",
                hint="move the inner part into a subprocedure",
            )
        declared = []
        for s in stmts:
            self.stmt(s, scope)
            if type(s) is For:
                scope[s.name] = s
                self.block(s.body, scope, nesting + 1)
                scope.pop(s.name, None)
            elif type(s) is If:
                self.block(s.body, scope, nesting + 1)
                self.block(s.orelse, scope, nesting + 1)
            elif type(s) is Alloc or type(s) is WindowStmt:
                scope[s.name] = s
                declared.append(s.name)
        for name in declared:
            scope.pop(name, None)

    def stmt(self, s: Stmt, scope: Scope) -> None:
        """Remembers the declarations that it passed against, which seldom change."""
        memo: tuple[list[NamingExpr], list[Declaration | None]] | None = s.memo.get("verified")
        uses = memo[0] if memo else _uses(operands(s))
        declarations = [scope.get(use.name) for use in uses]
        if memo and memo[1] == declarations:
            return
        for use, declaration in zip(uses, declarations):
            if declaration is None:
                self.dangling.append(Dangling(s, use))
            else:
                _check_use(use, declaration)
        if None not in declarations:
            _check_statement(s, scope)
            s.memo["verified"] = uses, declarations


_INDEXING = frozenset((Read, Window, Interval))
_is_index = attrgetter("type.is_index")
_COUNTER = Scalar.INDEX, 0


def _uses(exprs: Iterable[Expr]) -> list[NamingExpr]:
    """The free names in the expressions, whose own types and depths are checked on the way."""
    uses: list[NamingExpr] = []
    bound = set()
    level = list(exprs)
    for _ in range(MAX_EXPRESSION_DEPTH):
        below: list[Expr] = []
        for e in level:
            if type(e) in NAMING_KINDS:
                if e.name not in bound:  # type: ignore[union-attr]
                    uses.append(e)  # type: ignore[arg-type]
            elif type(e) is ForAll:
                bound.add(e.name)
            if children := e.operands:
                # An operator's own type is not checked: every way of making one derives it.
                if type(e) is Op:
                    fits = children[0].type.is_control is children[-1].type.is_control
                else:
                    fits = type(e) not in _INDEXING or all(map(_is_index, children))
                if not fits:
                    raise InternalError(f"`{expr_text(e)}` is ill-typed")
                below += children
        if not below:
            return uses
        level = below
    raise LimitError(
        f"an expression would be more than {MAX_EXPRESSION_DEPTH} deep",
        hint="use simplify, or name a part of it with bind_expr",
    )


def _declared_form(d: Declaration) -> tuple[Scalar, int]:
    """Its type and its rank."""
    if type(d) is Param or type(d) is Alloc:
        return d.type, len(d.shape)
    return (d.rhs.type, _window_rank(d.rhs)) if type(d) is WindowStmt else _COUNTER


def _window_rank(window: Window) -> int:
    return sum(isinstance(part, Interval) for part in window.idx)


def _check_use(use: NamingExpr, declaration: Declaration) -> None:
    kind, rank = _declared_form(declaration)
    match use:
        case Var():
            fits = kind.is_control and (use.type is kind or (use.type.is_index and kind.is_index))
        case Read():
            typed = use.type is kind or (use.type.is_index and kind.is_integer)
            fits = kind.is_data and typed and len(use.idx) in (0, rank)
        case Window():
            fits = kind.is_data and use.type is kind and len(use.idx) == rank
        case Stride():
            fits = 0 <= use.dim < rank
        case _:
            fits = kind.is_data
    if not fits:
        raise InternalError(
            f"`{expr_text(use)}`, of type {use.type}, does not fit its declaration "
            f"as {kind} with {rank} dimensions"
        )


def _rank(e: Expr, scope: Scope) -> int:
    if type(e) is Read and not e.idx:
        return _declared_form(scope[e.name])[1]
    return _window_rank(e) if type(e) is Window else 0


def _check_statement(s: Stmt, scope: Scope) -> None:
    match s:
        case Assign() | Reduce():
            fits = s.target.type.is_data and s.rhs.type.is_data
            fits = fits and not _rank(s.target, scope) and not _rank(s.rhs, scope)
        case WriteConfig():
            fits = s.rhs.type.is_data == s.config.lookup_type(s.field).is_data
        case If():
            fits = s.cond.type.is_bool
        case For() | Alloc():
            fits = all(map(_is_index, s.operands))
        case Call():
            places = noop_only_params(s.callee)
            fits = len(s.args) == len(s.callee.params) and all(
                param.name in places or _rank(arg, scope) == len(param.shape)
                for param, arg in zip(s.callee.params, s.args)
            )
        case Noop() | WindowStmt():
            fits = True
    if not fits:
        raise InternalError(f"`{stmt_head(s)}` has an operand of the wrong type or rank")
