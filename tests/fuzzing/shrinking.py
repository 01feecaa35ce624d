"""Making a finding small: its program loses one part after another, while it still fails alike."""

from __future__ import annotations

import ast
import copy
import re
import time
from random import Random

from tests.fuzzing.campaign import Finding, watched
from tests.fuzzing.library import define
from tests.fuzzing.moves import random_move
from tests.fuzzing.properties import Violation
from tests.fuzzing.scenes import Scene

_STEP = re.compile(r"(\.\w+\(\))\[(\d+)\]")


def shrunk(finding, seconds=60.0):
    deadline, tree, position = time.monotonic() + seconds, ast.parse(finding.case.source), 0
    has_shrunk = False
    while time.monotonic() < deadline:
        edits = list(_edits(tree))
        if position >= len(edits):
            if not has_shrunk:
                break
            position, has_shrunk = 0, False
            continue
        smaller = _edited(tree, *edits[position])
        if found := _failing(finding, ast.unparse(smaller)):
            finding, tree, has_shrunk = found, smaller, True
        else:
            position += 1
    return finding


def _edits(tree):
    """Each as a node's number, its field, a position there or None, and what goes in its place."""
    nodes = list(enumerate(ast.walk(tree)))
    for number, node in nodes:
        for name in ("body", "orelse"):
            block = getattr(node, name, None)
            for k, s in enumerate(block if isinstance(block, list) else []):
                if (len(block) > 1 or name == "orelse") and s is not tree.body[-1]:
                    yield number, name, k, []
                if isinstance(s, ast.For | ast.If):
                    yield number, name, k, s.body
    for number, node in nodes:
        if isinstance(node, ast.arguments):
            yield from ((number, "args", k, []) for k in reversed(range(len(node.args))))
            continue
        for name, child in ast.iter_fields(node):
            for k, each in enumerate(child) if isinstance(child, list) else [(None, child)]:
                yield from ((number, name, k, [operand]) for operand in _operands(each))


def _operands(node):
    match node:
        case ast.BinOp(left, op, right):
            return [left] if isinstance(op, ast.MatMult) else [left, right]
        case ast.UnaryOp(_, operand):
            return [operand]
        case ast.BoolOp(_, operands) | ast.Call(_, operands):
            return operands
    return []


def _edited(tree, number, name, position, replacement):
    tree = copy.deepcopy(tree)
    node, replacement = list(ast.walk(tree))[number], copy.deepcopy(replacement)
    if position is None:
        setattr(node, name, *replacement)
    else:
        getattr(node, name)[position : position + 1] = replacement
    return tree


def _nearby(move):
    """The move, with its paths as they are once a statement before or round its place has gone."""
    for step in _STEP.finditer(move.arguments) if move else ():
        start = move.arguments.rindex("p.", 0, step.start() + 1)
        path = move.arguments[start : step.end()]
        shorter = path.removesuffix(step[0])
        earlier = f"{shorter}{step[1]}[{max(int(step[2]) - 1, 0)}]"
        for other in earlier, shorter:
            yield move._replace(arguments=move.arguments.replace(path, other))


def _failing(finding, source):
    """The like finding on this source, if any. The move may have to find its place anew."""
    case = finding.case._replace(source=source)
    moves = [case.move, *_nearby(case.move)]
    if case.move:
        try:
            with watched():
                scene = Scene(define(source), Random(0), case.platform)
        except Violation:
            return None
        moves += filter(None, (random_move(scene, [case.move.operation]) for _ in "12"))
    for move in dict.fromkeys(moves):
        try:
            case._replace(move=move).check()
        except Violation as violation:
            found = Finding(case._replace(move=move), str(violation), finding.rewrites)
            if found.kind == finding.kind:
                return found
    return None
