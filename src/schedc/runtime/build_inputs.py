"""What a build depends on, besides its sources and its flags."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

LINKER_TRACE = ("-Xlinker", "-t")  # the linker prints each file that it opens

_SEARCH_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH")
_OTHER_VARIABLES = (
    *("COMPILER_PATH", "GCC_EXEC_PREFIX", "CCC_OVERRIDE_OPTIONS", "LD_RUN_PATH", "SDKROOT"),
    *("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"),
)
_GCC_HEADERS, _CLANG_HEADERS = "gcc.headers", "clang.headers"
_DEEPEST_INCLUDE = 3  # parts in the name of a header, as in <sys/types.h>


def settings() -> list[str]:
    """The environment, as far as compilers read it."""
    return [os.environ.get(name, "") for name in (*_SEARCH_VARIABLES, *_OTHER_VARIABLES)]


def tracing_environment(folder: str) -> dict[str, str]:
    """An environment in which gcc and clang list their headers, in the folder that they run in.

    Unlike `-MD`, it covers several sources, reaches through nvcc, and upsets no other compiler.
    """
    inherited = {name: v for name, v in os.environ.items() if name != "DEPENDENCIES_OUTPUT"}
    return inherited | {
        "SUNPRO_DEPENDENCIES": _GCC_HEADERS,
        "CC_PRINT_HEADERS": "1",
        "CC_PRINT_HEADERS_FILE": _CLANG_HEADERS,
        "TMPDIR": folder,
    }


def files_that_matter(command: Sequence[str], folder: str, log: str) -> set[str]:
    """The files that a finished build read or named, and those that it would have preferred."""
    named = [*_named_paths(command)]
    search = [p for name in _SEARCH_VARIABLES for p in os.environ.get(name, "").split(os.pathsep)]
    opened = (re.sub(r"\([^/]*\)$", "", line) for line in log.splitlines())  # less a member's name
    paths = (os.path.join(folder, path) for path in [*named, *_headers(folder), *opened])
    own = (folder + os.sep, os.path.realpath(folder) + os.sep)
    read = {p for p in paths if os.path.isfile(p) and not os.path.normpath(p).startswith(own)}
    folders = {p for p in [*named, *search] if os.path.isabs(p) and not os.path.isfile(p)}
    rivals = {name for path in read for name in _names_for(Path(path))}
    return read | {os.path.join(place, name) for place in folders for name in rivals}


def _named_paths(command: Sequence[str]) -> Iterator[str]:
    """The absolute paths in words such as `/a`, `-I/a`, `--sysroot=/a` and `-Wl,-T,/a`."""
    for word in command:
        for part in word.split(",") if word.startswith("-W") else [word]:
            if match := re.fullmatch(r"(?:@|-[\w-]+=?)?(/.*)", part, re.DOTALL):
                yield match[1]


def _headers(folder: str) -> Iterator[str]:
    if (listing := Path(folder, _GCC_HEADERS)).exists():
        for word in re.findall(r"(?:\\[ \t]|\S)+", os.fsdecode(listing.read_bytes())):
            yield re.sub(r"\\([ \t#:])", r"\1", word).replace("$$", "$")
    if (listing := Path(folder, _CLANG_HEADERS)).exists():
        for line in os.fsdecode(listing.read_bytes()).splitlines():
            yield re.sub(r"\\(.)", r"\1", line)


def _names_for(path: Path) -> Iterator[str]:
    """The names by which a search may have found a file, and so could find another first."""
    if path.suffix in (".a", ".so"):
        yield from (path.stem + ".a", path.stem + ".so")
    else:
        parts = path.parts[1:]
        yield from (os.path.join(*parts[-count:]) for count in range(1, _DEEPEST_INCLUDE + 1))
