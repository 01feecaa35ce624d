"""Names that collide on purpose, and giving them to a program."""

import re

EXPORTABLE = [
    *("int", "float", "restrict", "linux", "main", "new", "this", "größe"),
    *("free", "malloc", "abort", "errno", "index", "y0", "j1", "exp2f", "sqrtf", "memcpy", "NULL"),
    *("read", "time", "select_", "norm", "sched_yield", "pthread_create", "omp_get_thread_num"),
    *("ctxt", "data", "strides", "int32_t", "INT32_MAX", "y_stride0", "schedc_max", "threadIdx"),
    *("io", "ii", "i_1", "t_1", "x_v", "s_part", "product", "identity", "var0", "left", "x_at"),
]
"""Those of C, of its libraries and of emitted code, and those that schedules make."""

COLLIDING = EXPORTABLE + ["level", "weight"] * 4
"""And those in the C of the extern `boosted`, which a batch shares among all its programs."""

_RENAMABLE = r"\b(?:[cdghijloqrtuvwz]|kernel)\b"


def with_colliding_names(source, rng):
    """The same program, with some of its locals and arrays renamed, or itself."""
    names, renaming = sorted(set(re.findall(_RENAMABLE, source))), {}
    for name in rng.sample(names, min(len(names), rng.randint(1, 4))):
        pool = EXPORTABLE if name == "kernel" else COLLIDING
        renaming[name] = rng.choice([each for each in pool if each not in renaming.values()])
    return re.sub(_RENAMABLE, lambda match: renaming.get(match[0], match[0]), source)
