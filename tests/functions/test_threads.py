from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import schedc
from schedc import Emulator, SchedcError, Target, get_num_threads, instr, proc, set_num_threads
from schedc.runtime import threads


@instr("{size_data} = omp_get_num_threads();", c_global="#include <omp.h>")
def team_size(size: [i32][1]):
    size[0] = 0


@proc
def teams(n: size, sizes: i32[n]):
    for i in par(0, n):
        team_size(sizes[i : i + 1])


def team(call=teams):
    call(sizes=(sizes := np.zeros(4, np.int32)))
    (size,) = set(sizes.tolist())
    return size


@pytest.fixture(autouse=True)
def unset_afterwards():
    yield
    threads.chosen.value = 0


def test_the_count_holds_in_every_thread_and_leaves_openmp_as_it_was():
    default = team()
    assert get_num_threads() == default
    with ThreadPoolExecutor(1) as other:
        for count in 3, 1:
            set_num_threads(count)
            assert team() == other.submit(team).result() == get_num_threads() == count
        other.submit(set_num_threads, 5).result()
    assert team() == team(teams.compile(Target(name="child", runner=Emulator(link_flags=())))) == 5
    threads.chosen.value = 0
    assert team() == default


def test_a_jitted_function_uses_no_more_than_it_was_scheduled_for():
    @schedc.jit(threads=3)
    def capped(n: size, sizes: i32[n]):
        for i in par(0, n):
            team_size(sizes[i : i + 1])

    for count, used in (2, 2), (5, 3):
        set_num_threads(count)
        assert team(capped) == used


def test_by_default_a_par_loop_under_jit_has_all_the_threads():
    @schedc.jit
    def free(n: size, sizes: i32[n]):
        teams(n, sizes)

    set_num_threads(3)
    assert team(free) == 3


@pytest.mark.parametrize("count", [0, -1, 10**6, 2.0, True, None])
def test_bad_counts(count):
    with pytest.raises(SchedcError, match="number of threads"):
        set_num_threads(count)
