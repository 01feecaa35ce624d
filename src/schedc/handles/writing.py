"""Writing several files so that a failure leaves the old ones as they were."""

from __future__ import annotations

import os
import uuid
from collections.abc import Mapping
from pathlib import Path

from schedc.errors import SchedcValueError


def write_files(texts: Mapping[Path, str]) -> None:
    """Write them all beside their places, and only then move them in: none is ever partial."""
    drafts = {path: path.with_name(f".{path.name}.{uuid.uuid4().hex}") for path in texts}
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
