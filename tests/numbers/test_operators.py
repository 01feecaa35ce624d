"""Each operator means the same when folded, interpreted and compiled."""

import random

import numpy as np
import pytest

from schedc import Target, proc_from_source
from schedc.stdlib.scheduling import simplify
from tests.support import numbers
from tests.support.numbers import check_conversions, check_operators


def test_the_interpreter_computes_every_operator():
    check_operators("interpreter")


@pytest.mark.parametrize(
    ("target", "cc", "opt"),
    [("c", "gcc", "-O2"), ("c", "clang", "-O0"), ("native", "clang", "-O2")],
)
def test_c_computes_every_operator(target, cc, opt):
    check_operators(target, cc=cc, opt=opt)


def test_vector_code_computes_every_operator():
    check_operators("native", vector=True, kinds=("i32", "ui64", "f16", "f32"), opt="-O0")


def test_no_operator_or_conversion_has_undefined_behaviour(capfd):
    sanitized = Target(name="sanitized", flags=["-fsanitize=undefined,float-cast-overflow"])
    check_operators(sanitized, cc="gcc", opt="-O0")
    pairs = tuple((s, d) for s in ("f32", "f64") for d in numbers.DTYPES)
    check_conversions(sanitized, pairs=pairs, cc="gcc", opt="-O0")
    assert "runtime error" not in capfd.readouterr().err


def random_expression(rng, leaves, forms, depth):
    if depth == 0:
        return rng.choice(leaves)
    return rng.choice(forms).format(
        *(random_expression(rng, leaves, forms, depth - 1) for _ in "abc")
    )


SHARED_FORMS = ["({} + {})", "({} - {})", "(-{})", "max({}, {})", "min({}, {})"]
DATA_FORMS = [*SHARED_FORMS, "({} * {})", "({} / {})", "abs({})"]


def test_folding_leaves_data_as_the_interpreter_and_c_compute_it():
    rng, kinds, count = random.Random(5), numbers.ARITHMETIC_TYPES, 24
    lines = [f"def fold({', '.join(f'x_{k}: {k}[1], y_{k}: {k}[{count}]' for k in kinds)}):"]
    for kind in kinds:
        if kind in numbers.INTEGERS:
            leaves = ["0", "1", f"{kind}(-1)", "7", "33", f"{kind}(2147483647)"]
            forms = DATA_FORMS + [f"({{}} {op} {{}})" for op in ("<<", ">>", "&", "|", "^")]
        else:
            leaves = ["0.0", "-0.0", "1.0", "3", "0.1", "2049.0", "1e30", "inf"]
            forms = [*DATA_FORMS, "sqrt({})", "fma({}, {}, {})"]
        for k in range(count):
            value = random_expression(rng, leaves + [f"x_{kind}[0]"] * 2, forms, 1 + k % 2)
            lines.append(f"    y_{kind}[{k}] = {value}")
    p = proc_from_source("\n".join(lines))
    folded = simplify(p)

    def results(run):
        outputs = {f"y_{k}": np.zeros(count, numbers.DTYPES[k]) for k in kinds}
        run(**{f"x_{k}": np.array([-5]).astype(numbers.DTYPES[k]) for k in kinds}, **outputs)
        return outputs.values()

    for run in (folded.interpret, p.compile(target="c"), folded.compile(target="c")):
        for row, (got, wanted) in enumerate(zip(results(run), results(p.interpret))):
            numbers.assert_same(got, wanted, "folding", lines[1 + row * count :])


def test_folding_leaves_indices_as_python_computes_them():
    rng = random.Random(5)
    forms = [*SHARED_FORMS, "({} * -3)", "({} / 4)", "({} % 5)"]
    texts = [
        random_expression(rng, ["k", "0", "-7", "9", "4000000000"], forms, 3) for _ in range(60)
    ]
    lines = [f"def fold(k: index, y: f32[{len(texts)}, 11]):"]
    lines += [f"    y[{row}, {text} % 11] = 1.0" for row, text in enumerate(texts)]
    p = proc_from_source("\n".join(lines))
    for run in (p.interpret, simplify(p).interpret, p.compile(target="c")):
        for k in (-13, 0, 6):
            y = np.zeros((len(texts), 11), np.float32)
            run(k, y)
            wanted = [eval(text.replace("/", "//"), {"k": k}) % 11 for text in texts]
            assert y.argmax(axis=1).tolist() == wanted
