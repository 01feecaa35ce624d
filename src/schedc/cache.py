"""The build cache.

An entry is a folder named by its key, holding a file named by the hash of its own bytes. A file
appears only by an atomic rename and is checked when it is looked up, so the cache needs no lock,
and neither a kill nor a damaged disk can leave an entry that is believed.

Which files a build reads is known only afterwards. So one entry, keyed by the ingredients alone,
lists them, and the product's key adds the state of each file on that list.
"""

from __future__ import annotations

import atexit
import contextlib
import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

from schedc.errors import warn

FOLDER_VARIABLE = "SCHEDC_CACHE_DIR"
_LISTING = ".read"


def cache_folder() -> Path:
    if chosen := os.environ.get(FOLDER_VARIABLE):
        return Path(os.path.abspath(os.path.expanduser(chosen)))
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.path.abspath(base), "schedc")


def cached(
    ingredients: Sequence[str],
    suffix: str,
    build: Callable[[], bytes],
    read: set[str] | None = None,
) -> Path:
    """The file that these ingredients give, built now unless it has been before.

    By the time `build` returns, `read` names the files whose change would change the product. Where
    it need not run, they are put there.
    """
    read = set() if read is None else read
    for listing in _look_up(ingredients, _LISTING):
        paths = json.loads(listing.read_bytes())
        for found in _look_up([*ingredients, _states(paths)], suffix):
            read.update(paths)
            return found
    started = time.time_ns()
    content, paths = build(), sorted(read)
    _keep(ingredients, _LISTING, json.dumps(paths).encode())
    return _keep([*ingredients, _states(paths, unsure_since=started)], suffix, content)


def kept(content: bytes, suffix: str) -> Path:
    """A file with these contents."""
    name = [_digest(content)]
    return next(_look_up(name, suffix), None) or _keep(name, suffix, content)


def _states(paths: Sequence[str], unsure_since: float = float("inf")) -> str:
    """What tells a change in any of the files. One that changed under a build matches no more."""
    states: list[object] = []
    for path in paths:
        try:
            status = os.stat(path)
        except OSError:
            states.append(None)
            continue
        is_unsure = unsure_since <= status.st_ctime_ns <= time.time_ns()
        # Copying a file can bring back its old date, but not its old ctime.
        states.append((status.st_size, status.st_mtime_ns, status.st_ctime_ns, is_unsure))
    return json.dumps([paths, states])


def _keep(ingredients: Sequence[str], suffix: str, content: bytes) -> Path:
    folder, key = cache_folder(), _key(ingredients)
    try:
        return _store(folder, key, suffix, content)
    except OSError as error:
        if folder not in _spare_folders:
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


def _key(ingredients: Sequence[str]) -> str:
    return _digest(ascii(list(ingredients)).encode())


def _look_up(ingredients: Sequence[str], suffix: str) -> Iterator[Path]:
    folder, key = cache_folder(), _key(ingredients)
    for place in filter(None, (folder, _spare_folders.get(folder))):
        with contextlib.suppress(OSError):
            for path in sorted((place / key).iterdir()):
                if path.suffix == suffix and path.stem == _digest(path.read_bytes()):
                    yield path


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
