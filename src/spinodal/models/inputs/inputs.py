"""The family of inputs, and how a kind of study says which members it takes."""

from collections.abc import Mapping
from functools import lru_cache
from inspect import isabstract
from pathlib import Path
from typing import Any

from pydantic import AfterValidator

from spinodal.core.data_files import found_path
from spinodal.models.inheritance import is_from_outside, label
from spinodal.models.model import Model


class Inputs(Model):
    """A source of input vectors x, scaled by default so that the mean of |x|^2 / p is 1."""

    @classmethod
    def choose(cls, entry: Mapping[str, Any], folder: Path) -> tuple[type[Model], dict[str, Any]]:
        """Read `{path: FILE}` as the member `file`, and make any member's `path` absolute."""
        name = entry.get("name")
        if "path" in entry:
            if not isinstance(entry["path"], str | Path):
                raise ValueError("takes one path. Files aren't swept: write one study for each.")
            path = found_path(entry["path"], entry.get("sha256"), folder)
            entry = {"name": "file", **entry, "path": path}
        elif ("file" in entry and "object" not in entry) or (
            isinstance(name, str) and Path(name).suffix
        ):
            raise ValueError("to read a file, write 'inputs: {path: FILE}'.")
        member, options = super().choose(entry, folder)
        assert issubclass(member, Inputs)
        return member, member.pinned(options)

    @classmethod
    def pinned(cls, options: dict[str, Any]) -> dict[str, Any]:
        """Add what is looked up once for a whole study, such as the hash of a file."""
        return options

    @classmethod
    def describes(cls, inputs: "Inputs") -> bool:
        """Tell whether what is derived for this class holds for these inputs."""
        return isinstance(inputs, cls)

    def fault(self) -> str | None:
        """Say what is wrong with the results of a user's methods, if anything."""
        return None

    def entry(self) -> dict[str, Any]:
        """List the options that are set, even where `identity` names a file's numbers instead."""
        return {key: value for key, value in super().entry().items() if value is not None}


def require(inputs: Inputs, *accepted: type[Inputs]) -> None:
    """Raise ValueError unless the inputs are of one of these sorts, and sound."""
    if not any(sort.describes(inputs) for sort in accepted):
        names = [name for name, cls in Inputs.members().items() if issubclass(cls, accepted)]
        choices = ", ".join("{path: FILE}" if name == "file" else name for name in names)
        bases = " or ".join(sort.__name__ for sort in accepted if isabstract(sort))
        own = f", or subclass {bases}" if bases and is_from_outside(inputs) else ""
        raise ValueError(f"this kind can't use {label(inputs)}. Choose from: {choices}{own}.")
    if is_from_outside(inputs):
        _check(inputs)


@lru_cache(maxsize=64)
def _check(inputs: Inputs) -> None:
    if fault := inputs.fault():
        raise ValueError(f"{label(inputs)}: {fault}.")


def only(*accepted: type[Inputs]) -> AfterValidator:
    """Restrict a field to some members: ``Annotated[Inputs, only(Gaussian, DataSet)]``."""

    def check(inputs: Inputs) -> Inputs:
        require(inputs, *accepted)
        return inputs

    return AfterValidator(check)
