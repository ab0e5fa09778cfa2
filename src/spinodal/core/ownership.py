"""We replace or delete only what we can show that we wrote, and that nobody has changed.

The proof is a receipt: the hash of what was written, in a hidden folder beside the file, so that it
moves with the file's folder. A store holds its own proof, which `sweep.integrity` reads.
"""

import contextlib
import enum
import hashlib
import itertools
import json
import os
import shutil
import sys
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path

from spinodal.core.errors import StudyError

RECEIPTS = ".spinodal-written"
KEPT = "kept"
_RECEIPT_SUFFIX = ".sum"  # so that a search for *.png or *.html finds no receipt
_SEARCHED_BYTES = 2**20  # from the start of a file, for our mark

_announced: set[Path] = set()


class State(enum.Enum):
    """Whose the file at some path is."""

    VACANT = enum.auto()
    """There is no file, or an empty one, so nothing can be lost."""
    OURS = enum.auto()
    """We wrote it, and it is as we left it."""
    CHANGED = enum.auto()
    """We wrote a file there, which has been edited, cut or replaced since."""
    UNPROVEN = enum.auto()
    """It looks like ours but has no receipt, as a copy has none."""
    FOREIGN = enum.auto()
    """Nothing says that we wrote it."""


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _hash(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _receipt_file(file: Path) -> Path:
    return file.parent / RECEIPTS / f"{file.name}{_RECEIPT_SUFFIX}"


def _receipt(file: Path) -> dict[str, str]:
    """Return the hashes of what we last wrote to a file, each with what it was made from."""
    try:
        return dict(json.loads(_receipt_file(file).read_bytes())["sha256"])
    except (OSError, ValueError, LookupError, TypeError):
        return {}


def _write_receipt(file: Path, hashes: dict[str, str]) -> None:
    write_whole(_receipt_file(file), json.dumps({"sha256": hashes}))


def _drop_receipt(file: Path) -> None:
    if _receipt(file):
        _receipt_file(file).unlink(missing_ok=True)


def origin(path: Path) -> str | None:
    """Return the `origin` that a file was written with, or None unless it is ours and unchanged."""
    file = _real(path)
    receipt = _receipt(file)
    return receipt.get(_hash(file)) if receipt and file.is_file() else None


def state(path: Path, mark: bytes = b"") -> State:
    """Say whose a file is. `mark` is a text that we put into every file of its sort."""
    file = _real(path)
    if not file.is_file():
        return State.FOREIGN if file.exists() else State.VACANT
    if not file.stat().st_size:
        return State.VACANT
    if receipt := _receipt(file):
        return State.OURS if _hash(file) in receipt else State.CHANGED
    with file.open("rb") as stream:
        marked = mark and mark in stream.read(_SEARCHED_BYTES)
    return State.UNPROVEN if marked else State.FOREIGN


def written_in(folder: Path) -> list[Path]:
    """List the files of a folder that have a receipt, whatever has become of them."""
    receipts = (folder / RECEIPTS).glob(f"[!.]*{_RECEIPT_SUFFIX}")
    named = (folder / receipt.stem for receipt in receipts)
    return sorted(file for file in named if _receipt(file))


def unused_name(path: Path, word: str = "") -> Path:
    """Return the first of NAME.1.SUFFIX, NAME.2.SUFFIX... that is free, with a word before the number."""
    names = (path.with_name(f"{path.stem}.{word}{n}{path.suffix}") for n in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))


def keep(path: Path) -> Path:
    """Move a file out of the way, into the folder `kept` beside it, and say so."""
    file = _real(path)
    (file.parent / KEPT).mkdir(exist_ok=True)
    kept = file.rename(unused_name(file.parent / KEPT / file.name))
    if kept.parent not in _announced:  # an upgrade may move hundreds
        _announced.add(kept.parent)
        sys.stderr.write(
            f"{path} may hold changes of yours. It is kept in {path.parent / KEPT}/, "
            "as is any other such file.\n"
        )
    return kept


def remove(path: Path) -> None:
    """Delete a file and its receipt if the file is ours and unchanged. Otherwise leave it."""
    if state(path) in (State.OURS, State.VACANT):
        _real(path).unlink(missing_ok=True)
        _drop_receipt(_real(path))


def vacate(path: Path) -> None:
    """Free a place for a result that must go there: delete what is ours, and keep anything else."""
    remove(path)
    if path.exists():
        keep(path)
        _drop_receipt(_real(path))


def reserve(path: Path) -> None:
    """Free a place and mark it as ours, so that what a killed job leaves there stops no later run."""
    vacate(path)
    _write_receipt(_real(path), {hashlib.sha256().hexdigest(): ""})


def refusal(path: Path, found: State) -> StudyError:
    cause = (
        "has been changed since spinodal wrote it"
        if found is State.CHANGED
        else "exists and was not written by spinodal"
    )
    return StudyError(f"{path}: {cause}, so it is left alone. Move it, or choose another name.")


def check_not_foreign(path: Path, mark: bytes) -> None:
    """Refuse a place, before any work is done for it, if the file there was never ours."""
    if (found := state(path, mark)) is State.FOREIGN:
        raise refusal(path, found)


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a folder, or one of the `inputs` under any of its names. Call it before long work."""
    if path.is_dir():
        raise StudyError(f"{path}: is a folder. Give the name of a file.")
    if path.exists() and any(file.exists() and path.samefile(file) for file in inputs):
        raise StudyError(f"{path}: is an input, so it is left alone. Choose another name.")


def _draft_beside(file: Path) -> Path:
    return file.with_name(f".spinodal-file-{uuid.uuid4().hex[:8]}")


def write_whole(file: Path, text: str) -> None:
    """Write a small file of our own bookkeeping, so that it is never seen half written."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft_beside(file)
    try:
        draft.write_text(text, "utf-8")
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def _put_in_place(draft: Path, path: Path, mark: bytes, made_from: str, rebuilt: bool) -> None:
    file = _real(path)
    new = _hash(draft)
    old = _hash(file) if file.is_file() else ""
    found = State.VACANT if old == new else state(file, mark)
    if found is State.FOREIGN or (found is State.CHANGED and not rebuilt):
        raise refusal(path, found)
    with draft.open("r+b") as stream:
        os.fsync(stream.fileno())
    if file.exists():
        shutil.copymode(file, draft)
    # The old hash stays on the receipt, in case this process ends before the rename.
    receipt = {old: _receipt(file).get(old, "")} if found is State.OURS else {}
    _write_receipt(file, receipt | {new: made_from})
    if found in (State.CHANGED, State.UNPROVEN):
        keep(path)
    draft.replace(file)


@contextlib.contextmanager
def replacing(
    path: Path,
    *,
    inputs: Iterable[Path] = (),
    mark: bytes = b"",
    origin: str = "",
    rebuilt: bool = False,
) -> Iterator[Path]:
    """Give a draft to write, which takes the place of `path` only when it is whole.

    Parameters
    ----------
    path
        Where the file goes. Links are followed. Another's file there is refused, and left as it is.
    inputs
        Files that the result comes from. They are refused even if we wrote them.
    mark
        A text in every file of this sort. A file that has it, but no receipt, is moved to `kept/`.
    origin
        What the file is made from, for the function `origin` to return.
    rebuilt
        The user didn't choose this name. So if our file has been changed, it is moved to `kept/`
        and not refused.
    """
    check_output(path, inputs)
    if path.exists() and not path.is_file():  # a pipe or a device, which holds nothing to lose
        yield path
        return
    draft = _draft_beside(_real(path))
    try:
        draft.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        _put_in_place(draft, path, mark, origin, rebuilt)
    except OSError as error:
        cause = error.strerror or error
        raise OSError(f"{path}: can't be written ({cause}), and is left as it was.") from None
    finally:
        with contextlib.suppress(OSError):  # it is in its place, or was never made
            draft.unlink()
