"""The calls that Windows lacks. The library, and a run in this process, work without them."""

import contextlib
import math
import os
import sys
import threading
from pathlib import Path

import psutil

try:
    import resource
except ImportError:
    resource = None  # type: ignore[assignment]

STARTS_CLUSTERS = sys.platform != "win32"
"""Our clusters are held together by Unix's pipes and process groups."""
RENAMES_OPEN_FILES = sys.platform != "win32"

_SEEKING = threading.Lock()


def open_for_reading(path: Path) -> int:
    """Return a descriptor for `read_at`. Windows would translate line ends by default."""
    return os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))


def read_at(descriptor: int, count: int, offset: int) -> bytes:
    """Read from a place in a file that other threads read too."""
    if hasattr(os, "pread"):
        return os.pread(descriptor, count, offset)
    with _SEEKING:
        os.lseek(descriptor, offset, os.SEEK_SET)
        return os.read(descriptor, count)


def allow_open_files(count: int | None = None) -> None:
    """Raise this process's limit on open files to `count`, or by default as far as it goes."""
    if resource is None:
        return
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if count is None or 0 <= soft < count:
        with contextlib.suppress(ValueError, OSError):  # the hard limit, which `open` then reports
            resource.setrlimit(resource.RLIMIT_NOFILE, (count or hard, hard))


def unmapped_bytes(mapped: int | None = None) -> float:
    """Count what this process may still allocate under `ulimit -v` and `ulimit -d`.

    Both count addresses, whether or not they are in use, and each process has them to itself.
    With `mapped`, the count is for another process that has the same limits and has mapped so much.
    """
    if resource is None or sys.platform != "linux":  # macOS enforces neither
        return math.inf
    left = math.inf
    for limit, field in ((resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data")):
        soft, _ = resource.getrlimit(limit)
        if soft != resource.RLIM_INFINITY:
            taken = mapped or getattr(psutil.Process().memory_info(), field)
            left = min(left, soft - taken)
    return max(left, 0)
