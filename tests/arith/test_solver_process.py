"""The solver, when its process forks or is interrupted."""

import os
import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import itertools, os, signal, sys, threading
from schedc.arith import solver
from schedc.arith.terms import Affine, equal, negate, within
from schedc.ir.node import Sym

def pigeons(count, shift):
    '''Whether so many different numbers fit in a range of one fewer. Nine use up the budget.'''
    numbers = [Affine.of(Sym("a")) for _ in range(count)]
    apart = [negate(equal(a, b)) for a, b in itertools.combinations(numbers, 2)]
    return solver.decide([*apart, *(within(shift, a, shift + count - 1) for a in numbers)])

def prove_for_ever():
    for shift in itertools.count():
        pigeons(9, shift)

signal.alarm(60)
assert pigeons(3, 0) is solver.Verdict.IMPOSSIBLE
"""


def run(script):
    subprocess.run([sys.executable, "-c", PRELUDE + textwrap.dedent(script)], check=True)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_during_a_proof_can_prove():
    run(
        """
        threading.Thread(target=prove_for_ever, daemon=True).start()
        while solver._lock.acquire(blocking=False):  # until the other thread is in the solver
            solver._lock.release()
            os.sched_yield()
        if (child := os.fork()) == 0:
            signal.alarm(20)
            os._exit(pigeons(4, 0) is not solver.Verdict.IMPOSSIBLE)
        os._exit(os.waitpid(child, 0)[1] != 0)
        """
    )


def test_an_interrupt_raises_and_later_verdicts_are_right():
    run(
        """
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
            prove_for_ever()
        except KeyboardInterrupt:
            assert pigeons(4, 0) is solver.Verdict.IMPOSSIBLE
            assert solver.decide([within(0, Sym("a"), 2)]) is solver.Verdict.POSSIBLE
        """
    )


def test_a_signal_that_is_handled_changes_no_verdict():
    run(
        """
        signal.signal(signal.SIGINT, lambda *_: None)
        done = threading.Event()

        def interrupt():
            while not done.wait(0.001):
                os.kill(os.getpid(), signal.SIGINT)

        (thread := threading.Thread(target=interrupt)).start()
        verdicts = {pigeons(6, shift) for shift in range(3)}
        done.set()
        thread.join()
        assert verdicts == {solver.Verdict.IMPOSSIBLE}
        """
    )
