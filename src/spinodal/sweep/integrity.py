"""Whether a store's files are those that were written.

zarr reads a missing chunk as NaN, and has no checksums in its format 2. So the CRC-32 of every file
is kept in the consolidated metadata, under a key that other readers pass over.
"""

import itertools
import json
import math
import os
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

CONSOLIDATED = ".zmetadata"
_CHECKSUMS = "spinodal_checksums"
_BLOSC_LENGTH = slice(12, 16)  # where a compressed chunk's header gives the length of the file


def consolidated(store: Path) -> dict[str, Any]:
    """Return the content of each metadata file, by the store's copy of them all, if it has one."""
    try:
        return dict(json.loads((store / CONSOLIDATED).read_bytes())["metadata"])
    except (OSError, ValueError, LookupError, TypeError):
        return {}


def files(store: Path) -> Iterator[str]:
    """Name the store's files, relative to it."""
    for parent, _, names in os.walk(store):
        yield from (Path(parent, name).relative_to(store).as_posix() for name in names)


def seal(store: Path) -> None:
    """Record the checksums of a store that has just been written, and put its files on the disk.

    Otherwise its rename may survive a power cut, and they may not.
    """
    checksums = {}
    for name in sorted(set(files(store)) - {CONSOLIDATED}):
        with (store / name).open("r+b") as file:  # Windows syncs only what it may write
            checksums[name] = zlib.crc32(file.read())
            os.fsync(file.fileno())
    content = json.loads((store / CONSOLIDATED).read_bytes()) | {_CHECKSUMS: checksums}
    with (store / CONSOLIDATED).open("wb") as file:
        file.write(json.dumps(content).encode())
        file.flush()
        os.fsync(file.fileno())


def _chunk_names(array: Mapping[str, Any]) -> Iterator[str]:
    counts = (math.ceil(n / size) for n, size in zip(array["shape"], array["chunks"], strict=True))
    return (".".join(map(str, index)) or "0" for index in itertools.product(*map(range, counts)))


def _may_lack_chunks(name: str, metadata: Mapping[str, Any]) -> bool:
    """Say if a variable can be all NaN, 0 or "". Without checksums, such chunks were left out."""
    array = metadata[f"{name}/.zarray"]
    if metadata[f"{name}/.zattrs"]["_ARRAY_DIMENSIONS"] == [name]:
        return "f" not in array["dtype"] and array["shape"] == [1]
    if not array["shape"] and name in (study := json.loads(metadata[".zattrs"]["study"])):
        return "f" not in array["dtype"] and not study[name]
    return "U" not in array["dtype"] or not (array["shape"] or name.endswith("status"))


def _fault_without_checksums(store: Path, metadata: Mapping[str, Any]) -> str:
    for variable in (key.removesuffix("/.zarray") for key in metadata if key.endswith("/.zarray")):
        array = metadata[f"{variable}/.zarray"]
        for name in (f"{variable}/{chunk}" for chunk in _chunk_names(array)):
            if not (store / name).exists() and _may_lack_chunks(variable, metadata):
                continue
            data = (store / name).read_bytes()
            blosc = (array["compressor"] or {}).get("id") == "blosc"
            if not data or (blosc and int.from_bytes(data[_BLOSC_LENGTH], "little") != len(data)):
                return f"{name} is cut or altered"
    return ""


def fault(store: Path) -> str:
    """Name the first file of a store that is not as it was written, or return ""."""
    name = CONSOLIDATED
    try:
        content = json.loads((store / name).read_bytes())
        metadata, checksums = content["metadata"], content.get(_CHECKSUMS, {})
        for name, checksum in checksums.items():
            if zlib.crc32((store / name).read_bytes()) != checksum:
                return f"{name} is cut or altered"
        for name, copy in metadata.items():
            if json.loads((store / name).read_bytes()) != copy:
                return f"{name} differs from its copy in {CONSOLIDATED}"
        name = CONSOLIDATED
        return "" if checksums else _fault_without_checksums(store, metadata)
    except OSError as error:
        cause = (
            "missing" if isinstance(error, FileNotFoundError) else f"unreadable ({error.strerror})"
        )
        return f"{os.path.relpath(error.filename or store / name, store)} is {cause}"
    except (ValueError, LookupError, TypeError, AttributeError):
        return f"{name} is cut or altered"
