"""Writing several files so that a failure leaves the old ones as they were."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from schedc.emission.text import source_and_header
from schedc.errors import SchedcTypeError, SchedcValueError
from schedc.ir.nodes import Proc


def write_library(
    procs: list[Proc], basedir: str | os.PathLike[str], c_file: str, h_file: str, target: object
) -> None:
    if not all(isinstance(part, str | os.PathLike) for part in (basedir, c_file, h_file)):
        raise SchedcTypeError("the folder and the two file names must be strings or paths")
    if Path(c_file) == Path(h_file):
        raise SchedcValueError(f"the source and the header cannot both be `{c_file}`")
    source, header = source_and_header(procs, h_file, target)
    write_files({Path(basedir, c_file): source, Path(basedir, h_file): header})


def write_files(texts: Mapping[Path, str]) -> None:
    """Write them all beside their places, and only then move them in: none is ever partial."""
    drafts = {path: path.with_name(f".{path.name}.{os.urandom(16).hex()}") for path in texts}
    try:
        for path, draft in drafts.items():
            if path.is_dir():
                raise IsADirectoryError(0, "it is a folder")
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(texts[path].encode(errors="surrogateescape"))
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise SchedcValueError(f"cannot write {path}: {error.strerror}") from None
    finally:
        for draft in filter(os.path.exists, drafts.values()):
            draft.unlink()
