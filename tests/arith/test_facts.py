"""Terms, bounds and z3 against brute force over small ranges."""

import itertools
import random

import pytest

from schedc.arith import solver
from schedc.arith.facts import Facts
from schedc.arith.terms import (
    Affine,
    Lookup,
    all_of,
    any_of,
    at_most,
    choice,
    equal,
    for_all,
    implies,
    less,
    negate,
    substitute_formula,
    substitute_term,
    within,
)
from schedc.ir.node import Sym

N, I_, J = Sym("n"), Sym("i"), Sym("j")


def random_term(rng, depth):
    """A term, and a plain Python function of (n, i, j) that it should equal."""
    if depth == 0:
        k, c = rng.randrange(4), rng.randint(-9, 9)
        return (Affine.of(c), lambda v: c) if k == 3 else (Affine.of((N, I_, J)[k]), lambda v: v[k])
    (a, f), (b, g) = random_term(rng, depth - 1), random_term(rng, rng.randrange(depth))
    c = rng.randint(1, 6)
    return rng.choice(
        [
            (a + b, lambda v: f(v) + g(v)),
            (a - b, lambda v: f(v) - g(v)),
            (a * (c - 3), lambda v: f(v) * (c - 3)),
            (a // c, lambda v: f(v) // c),
            (a % c, lambda v: f(v) % c),
            (choice(less(a, b), a, b), lambda v: min(f(v), g(v))),
        ]
    )


def at(point):
    return {name: Affine.of(value) for name, value in zip((N, I_, J), point)}


@pytest.mark.parametrize("seed", range(4))
def test_terms_and_proofs_agree_with_brute_force(seed):
    rng = random.Random(seed)
    facts = Facts().assume(within(1, N, 7)).assume(within(-2, I_, N))
    facts = facts.assume(within(Affine.of(I_) // 2, J, 4))
    points = [
        (n, i, j)
        for n, i, j in itertools.product(range(1, 7), range(-2, 7), range(-1, 4))
        if i < n and i // 2 <= j
    ]
    for _ in range(60):
        term, meaning = random_term(rng, 3)
        values = [meaning(point) for point in points]
        assert [substitute_term(term, at(point)).value for point in points] == values
        least, greatest = facts.least(term), facts.greatest(term)
        assert least is None or least <= min(values)
        assert greatest is None or greatest >= max(values)
        assert facts.proves(at_most(min(values), term))
        assert not facts.proves(less(min(values), term))
        witness = facts.example(equal(term, max(values)), list(map(Affine.of, (N, I_, J))))
        assert substitute_formula(equal(term, max(values)), at(witness)) is True


def random_formula(rng):
    a, b = (random_term(rng, rng.randrange(3))[0] for _ in range(2))
    return rng.choice([equal, equal, less, lambda a, b: negate(equal(a, b))])(a, b)


@pytest.mark.parametrize("seed", range(2))
def test_a_verdict_reached_without_the_solver_is_the_solvers(seed, monkeypatch):
    rng, decide, unaided = random.Random(seed), solver.decide, set()
    monkeypatch.setattr(solver, "decide", lambda question: None)
    for _ in range(400):
        parts = [random_formula(rng) for _ in range(3)]
        parts[rng.randrange(3)] = any_of([random_formula(rng), random_formula(rng)])
        if isinstance(formula := all_of(parts), bool):
            continue
        for verdict in (Facts().verdict(formula), Facts().assume(formula).verdict(True)):
            assert verdict in (None, decide([formula])), formula
            unaided.add(verdict)
    assert unaided == {None, solver.Verdict.POSSIBLE, solver.Verdict.IMPOSSIBLE}


@pytest.mark.parametrize("width", range(2, 7))
@pytest.mark.parametrize("shift", [-1, 0, 1])
def test_tiles_meet_just_when_they_are_wider_than_their_step(width, shift):
    a, b, c, d = (Affine.of(Sym(name)) for name in "abcd")
    lanes = [within(0, b, width), within(0, d, width)]
    meeting = all_of([equal(a * 4 + b, c * 4 + d + shift), less(a, c), *lanes])
    assert Facts().allows(meeting) == (4 + shift < width)


def test_equations_between_choices_do_not_multiply():
    names = [Affine.of(Sym("x")) for _ in range(30)]
    chain = [equal(b, choice(less(a, 5), a + 1, a - 1)) for a, b in itertools.pairwise(names)]
    assert Facts().allows(all_of([*chain, equal(names[0], 0)]))
    assert not Facts().allows(all_of([*chain, equal(names[0], 0), equal(names[-1], 9)]))


def test_an_unknown_cannot_be_pinned_to_two_values():
    stride = Affine.of(Lookup("stride"))
    unit = Facts().assume(equal(stride, 1))
    assert unit.allows(True) and unit.allows(equal(stride, 1))
    assert not unit.allows(equal(stride, 2)) and not unit.allows(less(1, stride))
    assert not Facts().allows(equal(Affine.of(Lookup("byte", (), 0, 255)), 256))


def test_a_tiled_index_is_bounded_without_the_solver():
    n, i, j = map(Affine.of, (N, I_, J))
    facts = Facts().assume(at_most(1, n)).assume(within(0, i, n // 8)).assume(within(0, j, 8))
    assert facts.evidently(within(0, i * 8 + j, n))
    assert not facts.evidently(less(i * 8 + j + 1, n))


def test_a_fact_about_a_whole_array_applies_only_within_its_range():
    array, k = Sym("idx"), Sym("k")

    def element(index):
        return Affine.of(Lookup(array, (Affine.of(index),)))

    ranged = for_all([k], implies(within(0, k, N), within(0, element(k), 10)))
    facts = Facts().assume(ranged).assume(within(0, I_, N))
    assert facts.proves(less(element(I_), 10))
    assert not facts.proves(less(element(I_), 9))
    assert not facts.proves(less(element(Affine.of(I_) + 1), 10))


def test_a_question_past_the_budget_is_unknown_and_the_next_is_answered(monkeypatch):
    monkeypatch.setattr(solver, "BUDGET", 20_000)
    rng = random.Random(0)
    bits = [Affine.of(Sym("b")) for _ in range(30)]
    market_split = [within(0, bit, 2) for bit in bits]
    for _ in range(4):
        weights = [rng.randrange(100) for _ in bits]
        total = sum((bit * weight for bit, weight in zip(bits, weights)), Affine.of(0))
        market_split.append(equal(total, sum(weights) // 2))
    assert solver.decide(market_split) is solver.Verdict.UNKNOWN
    assert solver.decide([less(N, I_), less(I_, N)]) is solver.Verdict.IMPOSSIBLE


@pytest.mark.parametrize("budget", [3_000, 6_000, 12_000])
def test_a_verdict_does_not_depend_on_the_questions_before_it(monkeypatch, budget):
    """In one context, z3's effort on this question varies from one asking to the next."""
    n, rng = Affine.of(N), random.Random(0)
    rows, place = n // 24, n // 192 * 192 + I_ + Affine.of(J) * 24
    outside = negate(within(0, place, N))
    question = [less(0, N), within(0, I_, 24), within(0, J, 8), less(J, rows % 8), outside]
    monkeypatch.setattr(solver, "BUDGET", budget)
    verdicts = set()
    for _ in range(50):
        solver._answer.cache_clear()
        solver.decide([equal(n * rng.randrange(1, 99) // rng.randrange(2, 99), I_), less(I_, J)])
        verdicts.add(solver.decide(question))
    solver._answer.cache_clear()
    assert verdicts in ({solver.Verdict.IMPOSSIBLE}, {solver.Verdict.UNKNOWN})


def test_a_question_whose_numbers_blow_up_still_runs_out_of_budget():
    rng = random.Random(2)
    unknowns = [Affine.of(Sym("v")) for _ in range(8)]
    congruences = [less(0, unknown) for unknown in unknowns]
    for _ in range(6):
        total = sum((unknown * rng.randrange(10**5) for unknown in unknowns), Affine.of(0))
        congruences.append(equal(total % rng.randrange(10**4, 10**6), rng.randrange(10**4)))
    assert solver.decide(congruences) is solver.Verdict.UNKNOWN
