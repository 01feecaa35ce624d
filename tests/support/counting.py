"""How often a procedure calls each instruction, worked out from its loops without running it."""

from collections import Counter

from schedc.authoring.cursors import CallCursor, ForCursor, IfCursor
from schedc.stdlib.traversal import walk_stmts


def count_calls(p, **sizes):
    """By the instruction's name. Bounds and tests may use only sizes and loop variables."""
    counts, parsed = Counter(), {}

    def value(e, names):
        if e not in parsed:
            parsed[e] = compile(str(e).replace("//", "/").replace("/", "//"), "<index>", "eval")
        return eval(parsed[e], {}, names)

    def run(block, names):
        for s in block:
            if isinstance(s, CallCursor) and (callee := s.subproc()).is_instr():
                counts[callee.name()] += 1
            elif isinstance(s, CallCursor):
                pairs = zip(callee.args(), s.args())
                given = {a.name(): value(e, names) for a, e in pairs if a.type().is_indexable()}
                run(callee.body(), given)
            elif isinstance(s, IfCursor):
                run(s.body() if value(s.cond(), names) else s.orelse() or (), names)
            elif isinstance(s, ForCursor) and calls(s):
                for trip in range(value(s.lo(), names), value(s.hi(), names)):
                    run(s.body(), names | {s.name(): trip})

    def calls(loop):
        if loop not in parsed:
            parsed[loop] = any(isinstance(s, CallCursor) for s in walk_stmts(loop.body()))
        return parsed[loop]

    run(p.body(), sizes)
    return counts
