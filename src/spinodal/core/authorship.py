"""Telling what a user wrote from what Python and the installed libraries provide."""

import dataclasses
import enum
import functools
import hashlib
import importlib.util
import inspect
import re
import sys
import sysconfig
from pathlib import Path
from types import FunctionType, GetSetDescriptorType, MemberDescriptorType
from typing import Any

from pydantic import BaseModel

_HEAP_TYPE = 1 << 9  # the flag of a class that a `class` statement made
_STANDARD = Path(sysconfig.get_path("stdlib"))
_BOOKKEEPING = re.compile(r"_abc_impl|model_config|_(make|replace|asdict)")
_OF_ENUMS = re.compile(r"_[a-z]\w*[a-z]_")


def package_of(module: str | None) -> str:
    return (module or "builtins").partition(".")[0]


@functools.cache
def is_installed(package: str) -> bool:
    """Say whether a package is Python's or the environment's, rather than the user's work."""
    if package in sys.builtin_module_names:
        return True
    module = sys.modules.get(package)
    spec = module.__spec__ if module else importlib.util.find_spec(package)
    places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
    return package != "__main__" and any(
        place == "frozen"
        or Path(place).is_relative_to(_STANDARD)
        or {"site-packages", "dist-packages"} & {*Path(place).parts}
        or any(Path(place).parent.glob(f"{package}-*.dist-info"))  # from `pip install --target`
        for place in filter(None, places)
    )


def version_of(package: str) -> str:
    """Return a library's version, or a hash of its files if it states none."""
    module = sys.modules.get(package)
    if version := getattr(module, "__version__", ""):
        return str(version)
    return _files_hash(getattr(module, "__file__", None) or "")


@functools.cache
def _files_hash(first: str) -> str:
    is_package = Path(first).name == "__init__.py"
    files = sorted(Path(first).parent.rglob("*.py")) if is_package else [Path(first)]
    texts = (file.read_bytes() for file in files if file.suffix == ".py")
    return hashlib.sha256(b"\0".join(texts)).hexdigest()


def home_of(cls: type) -> str:
    if not isinstance(cls.__module__, str):  # as for the functions of a compiled library
        return "builtins"
    made_by_exec = cls.__module__ == "builtins" and cls.__flags__ & _HEAP_TYPE
    made_by_call = cls.__module__ == "types" and dataclasses.is_dataclass(cls)
    return "__main__" if made_by_exec or made_by_call else cls.__module__


def is_written(cls: type, name: str, member: Any) -> bool:
    """Tell what a class's author wrote from what Python, dataclasses and pydantic add."""
    if isinstance(member, GetSetDescriptorType | MemberDescriptorType):
        return False
    if not name.startswith("__"):
        is_of_enum = issubclass(cls, enum.Enum) and _OF_ENUMS.fullmatch(name)
        return not (is_of_enum or _BOOKKEEPING.fullmatch(name))
    if name.startswith(("__pydantic", "__annotate", "__signature", "__orig")):
        return False
    function = getattr(member, "__func__", member)
    if not isinstance(function, FunctionType):
        return callable(function) or isinstance(function, functools.partialmethod)
    function = inspect.unwrap(function)
    maker = package_of(getattr(function, "__globals__", {}).get("__name__"))
    by_library = maker in ("dataclasses", "collections", "enum", "pydantic", "typing")
    by_template = "__create_fn__" in getattr(getattr(function, "__code__", ""), "co_qualname", "")
    return not (by_library or by_template or maker.startswith("namedtuple_"))


def defaults_of(cls: type) -> list[tuple[str, Any, Any]]:
    """List the defaults that a dataclass or a pydantic model keeps outside its attributes."""
    fields = cls.model_fields if issubclass(cls, BaseModel) else {}
    fields = getattr(cls, "__dataclass_fields__", fields)
    fields = {**fields, **getattr(cls, "__private_attributes__", {})}
    return [(name, field.default, field.default_factory) for name, field in fields.items()]
