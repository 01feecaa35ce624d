"""What the proof accepts gives the interpreter's results, with no race. What races is refused."""

import random
import re
from textwrap import indent

import numpy as np
import pytest

from examples import softmax, transpose
from schedc import Procedure, SchedcError, ToolchainError, instr_from_source
from schedc.analysis.threads.layout import is_collective, scope_of
from schedc.ir.paths import Region, splice, walk_paths
from schedc.libs.memories import DRAM_STATIC
from schedc.stdlib.gpu import insert_barrier
from schedc.stdlib.scheduling import bind_loop
from tests.gpu.kernels import REFUSED, SAFE, SAFE_WITH_TEAMS, SIGNATURE
from tests.support.gpu import CUDA, PLACES, kernel, platform_at, run


def in_blocks(body, **names):
    return kernel(SIGNATURE, "for b in blocks(0, 3):\n" + indent(body.strip(), "    "), **names)


def assert_runs_as_interpreted(bodies, place, **names):
    """All in one procedure, and so one build. Each has its own slice of the output."""
    nests = [
        f"for b in blocks(0, 3):\n    y = ys[{k}, :, :]\n{indent(body.strip(), '    ')}"
        for k, body in enumerate(bodies)
    ]
    p = kernel(f"x: f32[3, 128], ys: f32[{len(nests)}, 3, 128]", "\n".join(nests), **names)
    x = np.random.default_rng(1).permutation(384).reshape(3, 128).astype(np.float32)
    x[:, 0] = 1, 100, 2
    got, wanted = np.ones((2, len(nests), 3, 128), np.float32)
    p.interpret(x=x, ys=wanted)
    run(p, place, x=x, ys=got)
    for body, result, reference in zip(bodies, got, wanted):
        assert np.array_equal(result, reference), body


def refusal(p):
    with pytest.raises(SchedcError) as caught:
        p.compile(target="cuda")
    return caught.value


def without_each_barrier(p):
    for path, s in walk_paths(p._ir):
        if scope_of(s) and not is_collective(s):
            yield Procedure(splice(p._ir, Region(path), []))


@pytest.mark.parametrize("place", PLACES)
def test_safe_kernels_give_the_sequential_result(place):
    teams = SAFE_WITH_TEAMS if platform_at(place) is CUDA else {}
    assert_runs_as_interpreted([*SAFE.values(), *teams.values()], place)


@pytest.mark.parametrize("name", REFUSED)
def test_unsafe_kernels_are_refused(name):
    reason, body = REFUSED[name]
    assert reason in str(refusal(in_blocks(body)))


@pytest.mark.parametrize(
    "name", [n for n, b in (SAFE | SAFE_WITH_TEAMS).items() if "barrier(" in b]
)
def test_each_barrier_is_missed_and_the_named_gap_mends_it(name):
    for p in without_each_barrier(in_blocks((SAFE | SAFE_WITH_TEAMS)[name])):
        anchor, label = refusal(p).culprits[-1]
        side = re.fullmatch("a barrier would do (before|after) this", label)[1]
        (path,) = [path for path, s in walk_paths(p._ir) if s.tag is anchor.tag]
        cursor = p
        for field, position in path:
            cursor = getattr(cursor, field)()[position]
        insert_barrier(p, getattr(cursor, side)(), CUDA.barrier).compile(target="cuda")


@pytest.mark.parametrize("example, barriers", [(transpose, 1), (softmax, 12)])
def test_removing_any_one_barrier_from_an_example_is_caught(example, barriers):
    lacking = list(without_each_barrier(example.schedule(CUDA)))
    assert len(lacking) == barriers
    for p in lacking:
        assert "a barrier would do" in str(refusal(p))


def test_the_error_names_both_accesses_both_threads_and_the_gap():
    text = str(refusal(in_blocks(SAFE["reversed through shared memory"].replace("barrier()", ""))))
    story = r"thread = (\d+), t = \1 writes s\[\1\], then thread = (\d+), t = \2 reads it"
    assert sum(map(int, re.search(story, text).groups())) == 127
    assert re.search(r"s\[t\] = x\[b, t\]\n +\^+ one thread writes s", text)
    assert re.search(r"s\[127 - t\]\n +\^+ another thread reads s", text)
    assert re.search(r"for t in threads\(0, 128\):\n +\^+ a barrier would do before this", text)


def test_the_host_model_sees_a_barrier_that_does_nothing():
    idle = instr_from_source("def idle():\n    noop(required=True)\n", "", scope="block")
    body = SAFE["reversed through shared memory"].replace("barrier()", "idle()")
    with pytest.raises(ToolchainError, match="ThreadSanitizer: data race"):
        assert_runs_as_interpreted([body], "cuda_model", idle=idle)


OWN_BARRIERS = {
    name: instr_from_source(f"def {name}():\n    noop(required=True)\n", c)
    for name, c in (("sync", "__syncthreads();"), ("sync_warp", "__syncwarp();"))
}
IN_DEFAULT_MEMORY = SAFE["reversed through shared memory"].replace(" @ SHARED", "")


@pytest.mark.parametrize("place", PLACES)
def test_a_kernel_needs_no_name_from_the_gpu_library(place):
    platform_at(place)
    assert_runs_as_interpreted(
        [IN_DEFAULT_MEMORY.replace("barrier()", "sync()")], place, **OWN_BARRIERS
    )


@pytest.mark.parametrize(
    "body, reason",
    [
        (IN_DEFAULT_MEMORY.replace("barrier()", ""), "keeps two threads in order on `s`"),
        (IN_DEFAULT_MEMORY.replace("barrier()", "sync_warp()"), "keeps two threads in order"),
        (IN_DEFAULT_MEMORY.replace("barrier()", "noop(required=True)"), "not been replaced"),
        ("for t in threads(0, 64):\n    if t < 5:\n        sync()", "must reach this barrier"),
    ],
)
def test_such_a_kernel_is_held_to_the_same_proof(body, reason):
    assert reason in str(refusal(in_blocks(body, **OWN_BARRIERS)))


def test_a_synchronisation_point_with_no_scope_orders_nothing():
    fence = instr_from_source("def fence():\n    noop(required=True)\n", "__threadfence();")
    body = SAFE["reversed through shared memory"].replace("barrier()", "fence()")
    assert "keeps two threads in order" in str(refusal(in_blocks(body, fence=fence)))


@pytest.mark.parametrize(
    "source, scope, reason",
    [
        ("def own():\n    noop()", "block", "must be a required no-op"),
        ("def own():\n    noop(required=True)", "team", "one bool or two indices"),
        ("def own():\n    s: f32\n    s = 0.0", "block", 'can only be "warp"'),
        ("def own():\n    noop(required=True)", "grid", "`scope` must be"),
    ],
)
def test_an_instruction_whose_scope_makes_no_sense_is_refused(source, scope, reason):
    with pytest.raises(SchedcError, match=reason):
        in_blocks("own()", own=instr_from_source(source, ";", scope=scope)).compile(target="cuda")


def test_a_callee_is_the_work_of_one_thread():
    shift = kernel("v: [f32][2]", "v[0] = v[1]", "shift")
    racing = in_blocks("for t in threads(0, 8):\n    shift(y[b, t:t + 2])", shift=shift)
    assert "keeps two threads in order" in str(refusal(racing))
    clear = kernel("v: [f32][2]", "for t in seq(0, 2):\n    v[t] = 0.0", "clear")
    calling = in_blocks("clear(y[b, 0:2])", clear=bind_loop(clear, "t", "thread"))
    assert "inline the call" in str(refusal(calling))
    static = in_blocks("s: f32[2] @ STATIC", STATIC=DRAM_STATIC)
    assert "all threads of all blocks would share" in str(refusal(static))


def random_body(rng):
    """Steps that write `s` and `y` at one permutation of the threads and read at another."""
    places = ["t", "63 - t", "(t + 1) % 64", "t / 32 * 32 + (t + 5) % 32", "(t + k) % 64"]
    lines = []
    for _ in range(rng.randint(2, 3)):
        to, source = rng.sample(["s[{}]", "y[b, {}]", "r[{}]"], 2)
        step = f"{to.format(rng.choice(places))} += {source.format(rng.choice(places))}"
        lines += ["for t in threads(0, 64):", f"    {step}"]
        lines += rng.choice(
            [["barrier()"]] * 5 + [[], ["warp_barrier()"], ["if k < 2:", "    barrier()"]]
        )
    start = "for t in threads(0, 64):\n    s[t] = x[b, t]\n    r[t] = x[b, t + 1]\nbarrier()"
    end = "for t in threads(0, 64):\n    y[b, t + 64] = s[t] + r[t]"
    loop = "for k in seq(0, 3):\n" + indent("\n".join(lines), "    ")
    memory = rng.choice(["SHARED"] * 4 + ["REGISTER"])
    return "\n".join([f"s: f32[64] @ SHARED\nr: f32[64] @ {memory}", start, loop, end])


def test_random_kernels_that_are_accepted_do_not_race():
    rng, accepted, count = random.Random(8), [], 20
    for body in (random_body(rng) for _ in range(count)):
        try:
            in_blocks(body).compile(target="cuda")
            accepted.append(body)
        except SchedcError as error:
            assert "could not prove" in str(error)
    assert 4 <= len(accepted) <= count - 4
    assert_runs_as_interpreted(accepted, "cuda_model")
