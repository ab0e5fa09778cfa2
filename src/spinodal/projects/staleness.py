"""Whether a store or a figure is current, judged by what it holds and never by a date."""

import json
import os
import uuid
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from spinodal.figures.drawing import Origin
from spinodal.studies.study import Study
from spinodal.sweep.store import attributes, damage

_LONG_AGO = (0, 0)
_A_WHILE_AGO = (1, 1)  # Snakemake takes an output of the date 0 for one that has no date


def _leaves(entry: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in entry.items():
        if isinstance(value, Mapping):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def difference(stored: Mapping[str, Any], study: Study) -> str:
    """Say what tells a store with these attributes from the study's own, or return ""."""
    if stored.get("digest") == study.digest:
        return ""
    if not stored:
        return "it is missing"
    if stored.get("kind") != study.kind.name:
        return f"it holds a study of the kind {stored.get('kind')}"
    old = dict(_leaves(json.loads(stored["study"])))
    new = dict(_leaves(json.loads(json.dumps(study.resolved))))
    changed = [key for key in new | old if old.get(key) != new.get(key)]
    file_of = {key: new.get(f"{key.removesuffix('text')}name") for key in changed}
    changes = [
        f"the file {file_of[key]}" if key.endswith(".file.text") else f"the key {key}"
        for key in changed
    ]
    if stored.get("fingerprint") != study.fingerprint:
        changes.append("the code" if study.code.user_modules else "spinodal's code")
    if not changes:  # all that the digest covers besides
        files = [str(value) for key, value in new.items() if key.endswith(".path")]
        changes = [f"the file {' or '.join(files)}" if files else "a file that it reads"]
    return f"{', '.join(changes)} changed"


def store_fault(store: Path, study: Study) -> str:
    """Say why a store is not the whole result of a study, or return ""."""
    stored = attributes(store)
    if stored and (cause := damage(store)):
        return f"it is damaged ({cause})"
    if change := difference(stored, study):
        return change
    if failed := stored.get("failed_points"):
        return f"{failed:,} of its points failed"
    return "it is partial" if stored.get("partial") else ""


def figure_fault(files: Sequence[Path], wanted: Origin) -> str:
    """Say why a figure's files, of which the first is a PNG, lack the wanted origin, or return ""."""
    if missing := [file.name for file in files if not file.exists()]:
        return f"{missing[0]} is missing"
    origin = Origin.read(files[0])
    if origin is None:
        return "its drawing was cut off, or its file is not one that this spinodal drew"
    if origin.failure:
        return f"it could not be drawn ({origin.failure})"
    if origin.content != wanted.content:
        return "it was drawn from another store, or another figure file"
    return "the code that draws it changed" if origin.code != wanted.code else ""


def stamp(file: Path, fault: str, outputs: Sequence[Path]) -> Path:
    """Make a rule's input tell Snakemake whether the rule's outputs have a fault.

    Snakemake reruns a rule for an input that is both newer than an output and unlike what it saw at
    the last attempt, even a failed one. So a fault gets a text that has never been seen, and the
    absence of one the earliest date.
    """
    if fault or not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{uuid.uuid4().hex} {fault!a}\n")
    if fault:
        # Snakemake dates a folder by this file in it. Either may come from a clock that was ahead.
        for path in (*outputs, *(output / ".snakemake_timestamp" for output in outputs)):
            if path.exists() and path.stat().st_mtime >= file.stat().st_mtime:
                os.utime(path, _A_WHILE_AGO)
    elif file.stat().st_mtime:
        os.utime(file, _LONG_AGO)
    return file
