"""A case's own loops under a C compiler and under Numba, and its pipeline under Halide."""

import ast
import inspect
import platform
from functools import partial
from pathlib import Path

import numpy as np

from corpus.case import dtype_of, taking
from schedc import Target

FREE_MATH = (
    "-ffp-contract=fast",
    "-fassociative-math",
    "-fno-signed-zeros",
    "-fno-trapping-math",
    "-fno-math-errno",
)
HALIDE_SCHEDULERS = ("Mullapudi2016", "Adams2019")


def c_compiler(case, values):
    """It may reorder sums and fuse products, as `autoschedule` does."""
    is_x86 = platform.machine() == "x86_64"
    flags = ["-march=native", "-mprefer-vector-width=512"] if is_x86 else ["-mcpu=native"]
    return partial(
        case.algorithm.compile(Target(name="free", flags=flags, exact_math_flags=FREE_MATH)),
        **values,
    )


class _AsPython(ast.NodeTransformer):
    """Declarations become NumPy's, and a float literal has the precision of the last argument."""

    def visit_FunctionDef(self, node):
        node.decorator_list = []
        for arg in node.args.args:
            arg.annotation = None
        node.body = [self.visit(s) for s in node.body if not isinstance(s, ast.Assert)]
        return node

    def visit_AnnAssign(self, node):
        kind = node.annotation
        if isinstance(kind, ast.Subscript):
            value = f"np.empty(({ast.unparse(kind.slice).strip('()')},), {kind.value.id})"
        else:
            value = f"{kind.id}({ast.unparse(node.value) if node.value else 0})"
        return ast.parse(f"{node.target.id} = {value}").body[0]

    def visit_Constant(self, node):
        is_float = isinstance(node.value, float)
        return ast.parse(f"real({node.value})", mode="eval").body if is_float else node


def numba(case, values):
    import numba

    arrays = [value for value in values.values() if isinstance(value, np.ndarray)]
    real = np.float64 if any(array.dtype == np.float64 for array in arrays) else np.float32
    names = {"np": np, "real": real, "inf": real("inf")}
    names |= {name: getattr(np, name) for name in ("sqrt", "exp", "log", "tanh", "sin", "cos")}
    names |= {name: dtype_of(name).type for name in ("f32", "f64", "i16", "i32", "ui8", "ui16")}
    tree = _AsPython().visit(ast.parse(inspect.getsource(case.source)))
    exec(ast.unparse(ast.fix_missing_locations(tree)), names)
    function = numba.njit(names[case.source.__name__], fastmath=True, error_model="numpy")
    args = [values[arg.name()] for arg in case.algorithm.args()]
    return partial(
        function, *(a[()] if np.ndim(a) == 0 and type(a) is not int else a for a in args)
    )


def halide(case, values, scheduler, threads):
    import halide as hl

    hl.load_plugin(
        str(next(Path(hl.__file__).parent.rglob(f"*autoschedule_{scheduler.lower()}.*")))
    )
    arrays = taking(case.halide, values | dict.fromkeys(("hl", "x", "y")))
    buffers = {name: hl.Buffer(array) for name, array in arrays.items() if array is not None}
    images = {name: hl.ImageParam(b.type(), b.dimensions()) for name, b in buffers.items()}
    out = case.halide(hl, hl.Var(), hl.Var(), **images)
    result = values[case.algorithm.args()[-1].name()]
    for each, array in (out, result), *((images[name], arrays[name]) for name in images):
        each.set_estimates([(0, extent) for extent in array.shape[::-1]])
    pipeline, target = hl.Pipeline(out), hl.get_host_target()
    options = hl.AutoschedulerParams(scheduler, {"parallelism": str(threads)})
    pipeline.apply_autoscheduler(target, options)
    function = pipeline.compile_to_callable(list(images.values()), target)
    return partial(function, *buffers.values(), hl.Buffer(result))
