"""Switch off each safety check of the primitives in turn, and see that some test then fails.

    python tools/mutate_checks.py [--only TEXT] [TEST_PATH ...]

A check is a statement under `schedc/rewrites/` that calls something named `require...`. Each is
rewritten as it is imported, so no file changes. The tests run once, to learn which of them each
check refuses in. Then each check is switched off for those tests alone, in the same process.
"""

import argparse
import ast
import sys
from collections import defaultdict
from contextlib import contextmanager
from importlib.machinery import PathFinder, SourceFileLoader
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol

ROOT = Path(__file__).parent.parent
PACKAGE = "schedc.rewrites"
DEFAULT_TESTS = [
    "tests/rewrites",
    "tests/soundness",
    "tests/fuzzing/test_findings.py",
    "tests/vectorize/test_primitives.py",
]


class Switchboard:
    """What the rewritten checks consult."""

    def __init__(self):
        self.checks = {}  # a label for each `file:line`
        self.refused_in = defaultdict(dict)  # the tests, in order
        self.test = self.off = None

    @contextmanager
    def watching(self, check):
        try:
            yield check != self.off
        except Exception:
            if self.off is None:
                self.refused_in[check][self.test] = None
            raise


BOARD = Switchboard()


def is_check(statement):
    match statement:
        case ast.Expr(ast.Call(ast.Name(name) | ast.Attribute(attr=name))):
            return name.lstrip("_").startswith("require")
    return False


class Switchable(ast.NodeTransformer):
    def __init__(self, path):
        self.file = Path(path).as_posix().partition("/rewrites/")[2]

    def visit_Expr(self, statement):
        if not is_check(statement):
            return statement
        check = f"{self.file}:{statement.lineno}"
        BOARD.checks[check] = ast.unparse(statement.value.func)
        (wrapper,) = ast.parse(f"with _board.watching({check!r}) as _on:\n if _on: pass").body
        for node in ast.walk(wrapper):
            ast.copy_location(node, statement)
        wrapper.body[0].body = [statement]
        return wrapper


class Loader(SourceFileLoader):
    def get_code(self, name):
        """Never cached, so that other processes keep seeing the real checks."""
        tree = Switchable(self.path).visit(ast.parse(self.get_source(name)))
        return compile(tree, self.path, "exec")

    def exec_module(self, module):
        module._board = BOARD
        super().exec_module(module)


class Finder(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        spec = name.startswith(f"{PACKAGE}.") and super().find_spec(name, path, target)
        if spec:
            spec.loader = Loader(name, spec.origin)
        return spec or None


class Mutator:
    """The pytest plugin that takes over running the tests."""

    def __init__(self, only):
        self.only, self.survivors, self.broken, self.caught = only, [], [], 0

    def passes(self, test):
        BOARD.test = test
        return not any(report.failed for report in runtestprotocol(test, log=False))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session):
        self.broken = [test for test in session.items if not self.passes(test)]
        for check in sorted(check for check in BOARD.checks if self.only in check):
            BOARD.off = check
            tests = [test for test in BOARD.refused_in[check] if test and test not in self.broken]
            if all(map(self.passes, tests)):
                self.survivors.append((check, len(tests)))
            else:
                self.caught += 1
        return True


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tests", nargs="*", help=f"by default {' '.join(DEFAULT_TESTS)}")
    parser.add_argument("--only", default="", help="just the checks whose `file:line` holds this")
    options = parser.parse_args()
    sys.meta_path.insert(0, Finder)
    mutator = Mutator(options.only)
    tests = options.tests or [str(ROOT / path) for path in DEFAULT_TESTS]
    status = pytest.main(["-qq", "--no-summary", "-p", "no:cacheprovider", *tests], [mutator])
    for test in mutator.broken:
        print(f"fails with every check on: {test.nodeid}")
    for check, refusals in mutator.survivors:
        why = f"its {refusals} tests pass without it" if refusals else "it refuses in no test"
        print(f"survived: {check} {BOARD.checks[check]}: {why}")
    total = mutator.caught + len(mutator.survivors)
    print(f"{mutator.caught} of {total} switched-off checks were caught")
    return bool(status or mutator.broken or mutator.survivors)


if __name__ == "__main__":
    sys.exit(main())
