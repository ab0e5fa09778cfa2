"""How a store names a data file: by its name and hash, and never by its author's folders.

The cache folder remembers where each hash was last seen, so that its author can run a store's study
again from anywhere. A colleague puts the file in the working folder.
"""

import contextlib
import hashlib
import os
from functools import lru_cache
from pathlib import Path
from typing import Any

from spinodal.core.cache_folder import cache_folder, keep


@lru_cache(maxsize=256)
def _hash(path: str, *state: int) -> str:
    with open(path, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def content_hash(path: str | Path) -> str:
    """Return the SHA-256 of a file, or "" if it can't be read."""
    try:
        status = os.stat(path)
        return _hash(str(path), status.st_ino, status.st_size, status.st_ctime_ns)
    except OSError:
        return ""


def _note(sha256: str) -> Path:
    return cache_folder() / f"{sha256}.place"


@lru_cache(maxsize=256)
def _remember(path: str, sha256: str) -> None:
    keep(_note(sha256), os.fsencode(os.path.abspath(path)))


def recorded_name(path: str, sha256: str) -> str:
    """Return what a store holds in the place of a path. Without a hash, it starts at the working folder."""
    if sha256:
        _remember(path, sha256)
    elif Path(path).absolute().is_relative_to(Path.cwd()):
        return Path(os.path.relpath(path)).as_posix()
    return Path(path).name


def found_path(given: str | Path, sha256: Any, folder: Path) -> str:
    """Return the absolute path of a file that a study in `folder` names, or that a store's study does."""
    path = (folder / Path(given).expanduser()).resolve()
    is_recorded = isinstance(sha256, str) and sha256.isalnum() and Path(given).name == str(given)
    if is_recorded and content_hash(path) != sha256:
        with contextlib.suppress(OSError):
            last_seen = os.fsdecode(_note(sha256).read_bytes())
            return last_seen if content_hash(last_seen) == sha256 else str(path)
    return str(path)
