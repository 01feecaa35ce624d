"""What each matrix unit executes for a 512³ product from `autoschedule`, beside the least possible.

    python benchmarks/matrix_units.py

The counts are worked out from the scheduled loops. A count is not a time.
"""

from collections import Counter

from schedc import platforms, proc_from_source
from schedc.authoring.cursors import CallCursor, ForCursor, IfCursor
from schedc.stdlib.auto import autoschedule
from schedc.stdlib.traversal import walk_stmts

SIZE = 512
PRODUCT = """
def product(M: size, N: size, K: size, A: {0}[M, K], B: {0}[K, N], C: {1}[M, N]):
    for i in range(M):
        for j in range(N):
            for k in range(K):
                C[i, j] += {1}(A[i, k]) * {1}(B[k, j])
"""
# The terms of each sum that one instruction adds, and how many operands a product needs loaded at
# the least. Four tiles of results use each operand twice. Gemmini might load each just once;
# it has three load channels, a store and a product to configure.
CASES = [
    ("amx", "i8", "i32", 64, 1),
    ("amx", "bf16", "f32", 32, 1),
    ("sme", "i8", "i32", 4, 1),
    ("sme", "f32", "f32", 1, 1),
    ("gemmini", "i8", "i32", 16, 2 * 16 / SIZE),
]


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


def unit_counts(p, platform, **sizes):
    """Products, loads, stores and configurations. Clearing a tile counts as loading it."""
    counts, unit = count_calls(p, **sizes), platform.matrix_unit
    totals = Counter(products=sum(counts[each.name()] for each in unit.products))
    for move in unit.moves:
        kind = "configurations"
        if any(arg.is_tensor() for arg in move.args()):
            kind = "stores" if move.find("_[_] = _").buffer().mem().can_read() else "loads"
        totals[kind] += counts[move.name()]
    return totals


def main():
    print("| Unit | Products | Loads | Stores | Configurations |\n|---|---|---|---|---|")
    for name, factor, total, depth, loads in CASES:
        platform, sizes = platforms.get(name), dict.fromkeys("MNK", SIZE)
        p = proc_from_source(PRODUCT.format(factor, total))
        fast = autoschedule(p, platform, sizes, flush_subnormals=True)
        counts, tiles = unit_counts(fast, platform, **sizes), (SIZE // 16) ** 2
        products = tiles * SIZE // depth
        least = {"products": products, "loads": int(products * loads) + tiles, "stores": tiles}
        cells = [f"{counts[kind]:,} ({count:,})" for kind, count in least.items()]
        settings = f"{counts['configurations']} ({5 if name == 'gemmini' else 1})"
        print(f"| `{name}`, {factor} | {' | '.join(cells)} | {settings} |")


if __name__ == "__main__":
    main()
