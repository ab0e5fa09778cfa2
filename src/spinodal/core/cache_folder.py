"""The folder of what only saves time. It can be deleted at any moment."""

import contextlib
import os
import uuid
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    return Path(chosen, "spinodal") if chosen else user_cache_path("spinodal")


def keep(path: Path, content: bytes) -> None:
    """Write an entry whole or not at all. A read-only or full disk only costs the next process time."""
    draft = path.with_suffix(f".{uuid.uuid4().hex}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)
        draft.replace(path)
    except OSError:
        with contextlib.suppress(OSError):
            draft.unlink()
