"""The build cache.

An entry is a folder named by its key, holding a file named by the hash of its own bytes. A file
appears only by an atomic rename and is checked when it is looked up, so the cache needs no lock,
and neither a kill nor a damaged disk can leave an entry that is believed.
"""

from __future__ import annotations

import atexit
import contextlib
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from schedc.errors import warn

FOLDER_VARIABLE = "SCHEDC_CACHE_DIR"


def cache_folder() -> Path:
    if chosen := os.environ.get(FOLDER_VARIABLE):
        return Path(os.path.abspath(os.path.expanduser(chosen)))
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.path.abspath(base), "schedc")


def cached(ingredients: Iterable[str], suffix: str, build: Callable[[], bytes]) -> Path:
    """The file that these ingredients give, built now unless it has been before."""
    key = _digest(ascii(list(ingredients)).encode())
    folder = cache_folder()
    if found := _look_up(folder / key, suffix):
        return found
    spare = _spare_folders.get(folder)
    if spare and (found := _look_up(spare / key, suffix)):
        return found
    content = build()
    try:
        return _store(folder, key, suffix, content)
    except OSError as error:
        if spare is None:
            warn(
                f"the build cache {folder} cannot be written ({error.strerror}), so builds will "
                f"not outlast this process; set {FOLDER_VARIABLE} to a folder that can"
            )
        return _store(_spare_folders.setdefault(folder, _temporary_folder()), key, suffix, content)


_spare_folders: dict[Path, Path] = {}


@cache
def _temporary_folder() -> Path:
    folder, owner = tempfile.mkdtemp(prefix="schedc-"), os.getpid()

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:  # not in a forked worker, whose parent still needs it
            shutil.rmtree(folder, ignore_errors=True)

    return Path(folder)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _look_up(entry: Path, suffix: str) -> Path | None:
    with contextlib.suppress(OSError):
        for path in sorted(entry.iterdir()):
            if path.suffix == suffix and path.stem == _digest(path.read_bytes()):
                return path
    return None


def _store(folder: Path, key: str, suffix: str, content: bytes) -> Path:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    entry = folder / key
    if entry.is_file():
        entry.unlink(missing_ok=True)
    entry.mkdir(exist_ok=True)
    handle, partial = tempfile.mkstemp(dir=entry, suffix=".partial")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(content)
        os.chmod(partial, 0o755)
        return Path(partial).replace(entry / f"{_digest(content)}{suffix}")
    finally:
        Path(partial).unlink(missing_ok=True)
