"""Recipes that move values between lanes: scans, strided loads, transposes and look-ups.

Those that speak of blocks are for registers made of 16-byte blocks, within which bytes can move.
"""

from __future__ import annotations

from collections.abc import Sequence

from schedc.platforms.kit.by_lane import scalar
from schedc.platforms.kit.instructions import fill, is_statement
from schedc.platforms.kit.operations import FLOATS, bits, c_type
from schedc.platforms.kit.spelling import Speller, Unspelt

_BLOCK = 16  # bytes
_CLEAR = 0x80  # in the order of a byte shuffle
_MOST_LOADS = 4  # for each block. Past that, single elements move as quickly


def _identity(op: Speller, name: str) -> str:
    is_float, limit = op.type in FLOATS, f"{'U' * (op.type[0] == 'u')}INT{op.element}"
    if name.startswith("min"):
        return "__builtin_inf()" if is_float else f"{limit}_MAX"
    if name.startswith("max"):
        return "-__builtin_inf()" if is_float else "0" if op.type[0] == "u" else f"{limit}_MIN"
    return {"mul": "1", "and": "-1"}.get(name, "-0.0" if is_float else "0")


def _without_nan(op: Speller, name: str) -> list[str]:
    """A `min` or `max` ignores a NaN only as its second operand."""
    is_needed = name in ("min", "max") and op.type in FLOATS
    return [f"a = {op(name, a=op.splat(_identity(op, name)), b='a')};"] if is_needed else []


def _running_totals(op: Speller, name: str) -> str:
    """Each lane meets the one 1, 2, 4... before it, or an earlier one that stands for those."""
    steps = [f"{op.c_type} none = {op.splat(_identity(op, name))};", *_without_nan(op, name)]
    for power in range(op.lanes.bit_length() - 1):
        earlier = op.with_constant(1 << power)("scan_step", a="a", b="none")
        steps.append(f"{op.c_type} earlier{power} = {earlier};")
        steps.append(f"a = {op(name, a=f'earlier{power}', b='a')};")
    return op.function(f"scan_{name}", *steps, "return a;", a=op.c_type)


def _with_lane(op: Speller, name: str, totals: str, lane: str, *first: str) -> str:
    """After the statements `first`, one lane of `totals` joins `s`."""
    statements = [
        f"{op.c_type} schedc_totals = {totals};",
        f"{c_type(op.type)} schedc_lanes[{{W}}];",
        op("store", dst="schedc_lanes", src="schedc_totals") + ";",
        f"{c_type(op.type)} schedc_lane = schedc_lanes[{lane}];",
        *first,
        f"{{s}} = {scalar(name, op.type, '{s}', 'schedc_lane')};",
    ]
    return "\n  ".join(["{", *statements]) + "\n}"


def reduce_by_halves(op: Speller, name: str) -> str:
    steps = _without_nan(op, name)
    for power in reversed(range(op.lanes.bit_length() - 1)):
        upper = op.with_constant(1 << power)("upper", a="a")
        steps.append(f"{op.c_type} upper{power} = {upper};")
        steps.append(f"a = {op(name, a='a', b=f'upper{power}')};")
    return _with_lane(op, name, op.function(f"fold_{name}", *steps, "return a;", a=op.c_type), "0")


def scan(op: Speller, verb: str, name: str, exclusive: str | None) -> str:
    """A reduction is a scan's last lane. `s` joins last, so that vectors do not wait for it."""
    totals = "{a}" if name == "last" else _running_totals(op, name)
    if verb == "reduce":
        return _with_lane(op, name, totals, "{W} - 1")
    value = "schedc_totals" if name == "last" else op(name, a=op("carry"), b="schedc_totals")
    steps = [f"{op.c_type} schedc_each = {value};"]
    inverse = {"add": "sub", "xor": "xor"}.get(name) if op.type not in FLOATS else None
    if exclusive and inverse:
        value = op(inverse, a="schedc_each", b="{a}")
    elif exclusive:
        steps.append(f"{op.c_type} schedc_old = {op('broadcast')};")
        value = op.with_constant(1)("slide", a="schedc_each", b="schedc_old")
    steps.append(f"{{dst}} = {value if exclusive else 'schedc_each'};")
    return _with_lane(op, name, totals, "{W} - 1", *steps)


def by_tuples(op: Speller, verb: str, count: str) -> str:
    """One move of a tuple of registers, whose C type Arm and RISC-V name alike."""
    op, kind = op.with_constant(int(count)), op.c_type.replace("_t", f"x{count}_t")
    members = [f"{{r{j}}}" for j in range(int(count))]
    if verb == "store":
        return op("store_tuple", tuple=kind, members=", ".join(members))
    taken = [f"{r} = {op('member', a='schedc_parts', j=str(j))};" for j, r in enumerate(members)]
    return f"{{ {kind} schedc_parts = {op('load_tuple')}; {' '.join(taken)} }}"


def interleaved(op: Speller, verb: str, count: str) -> str:
    """One strided move for each register."""
    register, pointer = ("dst", "src") if verb == "load" else ("src", "dst")
    strided, statements = op.with_constant(int(count)), []
    for j in range(int(count)):
        c = strided(f"{verb}_every", **{register: f"{{r{j}}}", pointer: f"({{{pointer}}} + {j})"})
        statements.append(c if is_statement(c) else f"{{r{j}}} = " * (verb == "load") + f"{c};")
    return "\n".join(statements)


def _load_blocks(octets: Speller, pointers: Sequence[str], size: int = _BLOCK) -> str:
    places = {f"src{block}": f"({pointer})" for block, pointer in enumerate(pointers)}
    return octets.with_constant(size)("load_blocks", **places)


def load_every(op: Speller, stored: str | None) -> str | None:
    """Each block picks its bytes out of a few loads, none of which passes the last element."""
    stored, octets = stored or op.type, op.filled("ui8")
    size, lane_size = bits(stored) // 8, op.element // 8
    step, per_block = op.constant * size, _BLOCK // lane_size
    end = step * (op.lanes - 1) + size
    piece = min(_BLOCK, 1 << end.bit_length() - 1)
    loads = -(-(step * (per_block - 1) + size) // piece)
    if loads > _MOST_LOADS or (stored != op.type and op.type in FLOATS):
        return None
    # A signed element goes to the top of its lane, from where a shift extends it.
    raised = lane_size - size if stored[0] == "i" else 0
    steps = []
    for k in range(loads):
        firsts = range(0, op.lanes, per_block)
        starts = [min(first * step + k * piece, end - piece) for first in firsts]
        order = [_CLEAR] * octets.lanes
        for lane in range(op.lanes):
            for byte in range(size):
                if 0 <= (at := lane * step + byte - starts[lane // per_block]) < piece:
                    order[lane * lane_size + raised + byte] = at
        loaded = _load_blocks(octets, [f"(const uint8_t *)src + {at}" for at in starts], piece)
        part = octets("shuffle_bytes", a=loaded, b=octets("load", src=f"order{k}"))
        steps.append(f"static const uint8_t order{k}[] = {{ {', '.join(map(str, order))} }};")
        steps.append(f"a = {octets('or', a='a', b=part)};" if k else f"{octets.c_type} a = {part};")
    value = op.view("a", octets)
    if raised:
        signed = op.on(f"i{op.element}")
        value = op.view(
            signed("shift_right", a=signed.view("a", octets), count=str(8 * raised)), signed
        )
    name = f"load_every_{op.constant}_{stored}"
    return op.function(name, *steps, f"return {value};", src="const void *")


def _tile_routine(op: Speller, loop: str, steps: Sequence[str]) -> str:
    element = c_type(op.type)
    pointers = {"dst": f"{element} *", "src": f"const {element} *"}
    strides = {"dst_stride": "int64_t", "src_stride": "int64_t"}
    body = [loop, *(f"  {step}" for step in steps), "}"]
    return op.function("transpose", *body, result="void", **pointers, **strides)


def transpose_by_blocks(op: Speller) -> str:
    """The loads put each block where it belongs, and rounds of zips transpose within blocks."""
    octets, side, steps = op.filled("ui8"), 8 * _BLOCK // op.element, []
    for row in range(side):
        pointers = [f"src + {r} * src_stride + column" for r in range(row, op.lanes, side)]
        steps.append(f"{op.c_type} v0_{row} = {op.view(_load_blocks(octets, pointers), octets)};")
    rounds = side.bit_length() - 1
    for turn in range(rounds):
        for row in range(side):
            pair = {"a": f"v{turn}_{row // 2}", "b": f"v{turn}_{(row + side) // 2}"}
            zipped = op("zip_high" if row % 2 else "zip_low", **pair)
            steps.append(f"{op.c_type} v{turn + 1}_{row} = {zipped};")
    for row in range(side):
        steps.append(
            op("store", dst=f"(dst + (column + {row}) * dst_stride)", src=f"v{rounds}_{row}") + ";"
        )
    loop = f"for (int column = 0; column < {{W}}; column += {side}) {{"
    return _tile_routine(op, loop, steps)


def transpose_by_columns(op: Speller) -> str:
    column = op("load_strided", dst="v", src="(src + k)", src_stride="src_stride")
    steps = [
        f"{op.c_type} v;",
        column if is_statement(column) else f"v = {column};",
        op("store", dst="(dst + k * dst_stride)", src="v") + ";",
    ]
    return _tile_routine(op, "for (int k = 0; k < {W}; k++) {", steps)


def _looked_up(op: Speller, index: Speller, start: int, size: int, spare: int) -> str:
    """From `size` entries at `start`. `spare` is how many more times they may be halved."""
    if c := op.with_constant(size).given("permute"):
        position = (
            "a" if size == 1 << index.element else index("and", a="a", b=index.splat(size - 1))
        )
        return fill(c, {"table": f"(table + {start})", "a": position})
    if not spare:
        raise Unspelt
    half = size // 2
    low, high = (_looked_up(op, index, at, half, spare - 1) for at in (start, start + half))
    is_low = index("equal", a=index("and", a="a", b=index.splat(half)), b=index("zero"))
    return op("blend", mask=is_low, a=low, b=high)


def look_up(op: Speller) -> str:
    """A table that is too long for one permutation is split, and a bit of the index chooses."""
    size, index = op.constant + 1, op.on("ui8" if op.element == 8 else "i32")
    value = _looked_up(op, index, 0, size, spare=4 if op.element == 8 else 2)
    table = f"const {c_type(op.type)} *"
    return op.function(f"look_up_{size}", f"return {value};", table=table, a=index.c_type)
