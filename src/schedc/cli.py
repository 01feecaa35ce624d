"""The `schedc` command: Python files in, C and a header out."""

from __future__ import annotations

import argparse
import os
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path

from schedc.command.loading import imported_files, load_user_code
from schedc.command.outputs import depfile, library_files
from schedc.emission.files import write_files
from schedc.errors import SchedcError, Span, entry_point
from schedc.version import __version__

__all__ = ["main"]

_PACKAGE = Path(__file__).parent


def _parser(name: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=name, description="Run Python files, and write their procedures as C and a header."
    )
    add = parser.add_argument
    add("source", nargs="*", type=Path, help="a Python file that defines procedures")
    add("-o", "--outdir", metavar="DIR", type=Path, help="where to write (default: the stem)")
    add("-s", "--stem", metavar="NAME", help="write NAME.c, .h and .d (default: the source's)")
    add(
        "-p",
        "--pythonpath",
        metavar="DIR",
        action="append",
        default=[],
        help="a folder to import from; may be repeated (default: the one source's, else this one)",
    )
    add(
        "--target",
        action="append",
        default=[],
        help="emit for this target, through the sources' `schedule(platform)` if they have one; "
        "several, as in avx512,avx2,c, get a dispatcher that picks one at run time",
    )
    add("--write-flags", action="store_true", help="write each C file's flags to FILE.flags")
    add("--no-depfile", action="store_true", help="do not write NAME.d")
    add("--traceback", action="store_true", help="show Python's traceback on an error")
    add("--cmake-dir", action="store_true", help="print the folder of the CMake package")
    add("-v", "--version", action="version", version=f"%(prog)s {__version__}")
    return parser


def _options(argv: Sequence[str] | None, name: str) -> argparse.Namespace:
    parser = _parser(name)
    options = parser.parse_intermixed_args(argv)
    sources = options.source
    if options.cmake_dir:
        if sources:
            parser.error("--cmake-dir takes no source")
        return options
    if not sources:
        parser.error("give at least one source")
    if len(sources) > 1 and (options.outdir is None or options.stem is None):
        parser.error("several sources need both --outdir and --stem")
    options.outdir = options.outdir or Path(sources[0].stem)
    options.stem = sources[0].stem if options.stem is None else options.stem
    if not options.stem or os.sep in options.stem:
        parser.error("--stem must be a file name, without a folder")
    if absent := [folder for folder in options.pythonpath if not os.path.isdir(folder)]:
        parser.error(f"--pythonpath: there is no folder {absent[0]}")
    options.pythonpath = options.pythonpath or [sources[0].parent if len(sources) == 1 else "."]
    options.target = [*dict.fromkeys(name for names in options.target for name in names.split(","))]
    return options


def _compile(options: argparse.Namespace) -> None:
    folder, stem, old_path = options.outdir, options.stem, sys.path[:]
    here = Path.cwd()  # a source may change it
    sys.path[:0] = map(os.path.abspath, options.pythonpath)
    try:
        modules = [load_user_code(path) for path in dict.fromkeys(here / s for s in options.source)]
        sources, header = library_files(modules, stem, options.target)
    finally:
        sys.path[:] = old_path
    files = {folder / source.name: source.text for source in sources}
    files[folder / f"{stem}.h"] = header
    if not options.no_depfile:
        files[folder / f"{stem}.d"] = depfile(files, imported_files())
    if options.write_flags:
        files |= {folder / f"{source.name}.flags": source.flags() for source in sources}
    write_files({here / path: text for path, text in files.items()})


def _report(error: BaseException) -> str:
    """The error and the line of the user's that led to it."""
    if isinstance(error, SchedcError):
        return str(error)
    text = "".join(traceback.format_exception_only(error)).strip()
    frames = traceback.extract_tb(error.__traceback__)
    users = [f for f in frames if _PACKAGE not in Path(f.filename).parents and f.line]
    if users and not isinstance(error, SyntaxError):
        text += f"\n  {Span(users[-1].filename, users[-1].lineno or 0).excerpt()}"
    return f"{text}\n  hint: --traceback shows the calls that led here"


@entry_point
def main(argv: Sequence[str] | None = None, name: str = "schedc") -> None:
    """Run the command. On an error it prints a message and raises `SystemExit`."""
    options = _options(argv, name)
    if options.cmake_dir:
        print(_PACKAGE / "cmake")
        return
    try:
        _compile(options)
    except (Exception, SystemExit) as error:
        if options.traceback:
            raise
        print(f"{name}: error: {_report(error)}", file=sys.stderr)
        raise SystemExit(1) from None
