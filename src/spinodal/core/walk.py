"""A hash of objects in memory, and of all the code and values that they can reach.

A file that was edited after its import, or a notebook's variable that was set again, can then never
pass for what it was. Where it can't be told which part of an object is read, all of it counts. The
hash depends neither on where a project lies nor, for functions that have a source, on Python's version.
"""

import ast
import builtins
import contextlib
import copyreg
import dataclasses
import dis
import enum
import functools
import gc
import hashlib
import importlib.util
import inspect
import io
import os
import re
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from pathlib import Path, PurePath
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MethodType,
    ModuleType,
)
from typing import Any

import numpy as np

from spinodal.core.authorship import (
    defaults_of,
    home_of,
    is_installed,
    is_written,
    package_of,
    version_of,
)
from spinodal.core.options import Options
from spinodal.core.source_file import memos_of, source_of
from spinodal.core.surroundings import composed_strings, opens_to_read, portable, surroundings
from spinodal.core.syntax import definition, meaning, nested_codes

_PLAIN = (type(None), bool, int, float, complex, bytes, range, type(...))
_WRAPPED = ("py_func", "pyfunc", "__func__", "fget", "func", "__wrapped__")
"""Where the wrappers of numba, NumPy and Python keep a function."""
_BY_NAME = {"globals", "eval", "exec", "modules", "import_module", "__import__"}
"""Code that uses one of these may look up a variable or a module that it doesn't name."""
_READ_LAZILY = ("h5py", "netCDF4", "zarr")
"""Libraries whose objects hold the name of a file in the place of its values."""
_PICKLE_PROTOCOL = 4


def _captured(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # a variable that is not yet set
            yield cell.cell_contents


class Walk:
    """Hashes objects, and whatever their code names, in an order that is the same in any process."""

    def __init__(self, own: Iterable[str]) -> None:
        self._own = set(own) - {"spinodal"}
        self._seen: dict[int, tuple[int, Any]] = {}
        self._hash = hashlib.sha256()
        self.folders: list[Path] = []
        self._by_name: list[dict[str, Any]] = []
        self.modules: set[str] = set()
        self.user_modules: set[str] = set()
        self.names: set[str] = set()
        """The variables and attributes that the user's code asks for."""
        self.strings: set[str] = set()

    def _put(self, *words: object) -> None:
        self._hash.update(ascii(words).encode())

    def _is_users(self, module: str | None) -> bool:
        """Note a module, and say whether its code is to be followed."""
        package = package_of(module)
        if package == "spinodal":
            self.modules.add(str(module))
            return False
        if package in self._own or not is_installed(package):
            self.user_modules.add(str(module))
            return True
        if package not in sys.stdlib_module_names:
            self._put(package, version_of(package))
        return False

    def finish(self) -> str:
        """Add what is found only by a name or a string that was met on the way, and return the hash."""
        known = None
        while known != (known := len(self.names) + len(self.strings) + len(self._by_name)):
            words = set(re.findall(r"\w+", " ".join(self.strings)))
            for scope in list(self._by_name):
                wanted = self.names if isinstance(scope, _Attributes) else self.names | words
                for name in sorted(wanted):
                    if name in scope and not name.startswith("__"):
                        self.visit((name, scope[name]))
        self._put(surroundings(self.names, self.strings, self.folders))
        return self._hash.hexdigest()

    def visit(self, value: Any) -> None:
        kind = type(value)
        if kind in _PLAIN:
            self._put(value)
        elif kind is str or isinstance(value, PurePath):
            self.strings.add(str(value))
            self._put(kind is str, portable(str(value), next(iter(self.folders), None)))
        elif kind is tuple:
            self._put("tuple", len(value))
            for item in value:
                self.visit(item)
        elif kind in (set, frozenset):
            self.visit(tuple(sorted(value, key=_without_addresses)))
        elif id(value) in self._seen:
            self._put("again", self._seen[id(value)][0])
        else:
            self._seen[id(value)] = len(self._seen), value  # held, so that its id is not used again
            self._object(value)

    def _object(self, value: Any) -> None:
        if type(value) is list:
            self.visit(("list", *value))
        elif type(value) in (dict, MappingProxyType):
            self.visit(tuple(value.items()))
        elif type(value) is np.ndarray:
            self._array(value)
        elif isinstance(value, ModuleType):
            self._module(value)
        elif isinstance(value, type):
            self._class(value)
        elif isinstance(value, FunctionType):
            self._function(value)
        elif isinstance(value, MethodType | BuiltinFunctionType):
            self.names.add(getattr(value, "__name__", ""))
            self.visit((getattr(value, "__func__", None) or value.__name__, value.__self__))
        elif isinstance(value, Options):
            self.visit((type(value), value.identity(), *(type(m) for m in value.nested())))
        elif value is getattr(np.random.rand, "__self__", None):
            self._put("NumPy's global generator")  # which each of SciPy's distributions holds
        elif isinstance(value, np.ufunc):  # one from `frompyfunc` holds a function
            self.visit(
                (type(value), value.__name__, *filter(inspect.isfunction, gc.get_referents(value)))
            )
        elif value is os.environ:
            self.names.add("environ")
        else:
            self._instance(value)

    def _array(self, array: np.ndarray[Any, Any]) -> None:
        self._put(array.dtype, array.shape)
        holds_text = array.dtype.kind in "OUT"
        self.visit(array.tolist() if holds_text else hashlib.sha256(array.tobytes()).digest())

    def _instance(self, value: Any) -> None:
        kind = type(value)
        self.visit(kind)
        if package_of(home_of(kind)) in _READ_LAZILY or _is_open_to_read(value):
            self.names.add("read")
        is_users = home_of(kind) in self.user_modules
        wrapped = [] if is_users else [name for name in _WRAPPED if hasattr(kind, name)]
        wrapped += [] if is_users else [n for n in _WRAPPED if n in getattr(value, "__dict__", ())]
        if package_of(home_of(kind)) == "spinodal" and dataclasses.is_dataclass(value):
            fields = (field for field in dataclasses.fields(value) if field.compare)
            self.visit(tuple(getattr(value, field.name) for field in fields))
        elif isinstance(value, enum.Enum):
            self.visit((value.name, value.value))
        elif isinstance(value, functools.partial | functools.partialmethod):
            self.visit((value.func, value.args, value.keywords))
        elif wrapped and package_of(home_of(kind)) in ("builtins", "functools", "numba", "numpy"):
            self.visit((getattr(value, wrapped[0]), getattr(value, "otypes", None)))
        elif isinstance(value, ContextVar):
            self.visit(_current(value))
        elif isinstance(value, weakref.ref):
            self.visit(value())
        else:
            self._state(value)

    def _state(self, value: Any) -> None:
        """Hash what a copy would be made from. Of a lock or an open file there is only the name."""
        reduce: Callable[[Any], Any] | None = copyreg.dispatch_table.get(type(value))
        try:
            recipe = reduce(value) if reduce else value.__reduce_ex__(_PICKLE_PROTOCOL)
        except Exception:
            name = getattr(value, "name", None)
            self.visit((getattr(value, "__dict__", None), name if isinstance(name, str) else None))
            return
        if isinstance(recipe, str):
            self.visit(recipe)
        else:
            self.visit(tuple(tuple(x) if isinstance(x, Iterator) else x for x in recipe))

    def _module(self, module: ModuleType) -> None:
        scope = vars(module)
        if self._is_users(module.__name__):
            self._by_name.append(scope)  # for submodules, which another process may not have loaded
            self._variables(scope, lambda value: not isinstance(value, ModuleType))
            self.visit(scope.get("__getattr__"))
        else:
            self._put(module.__name__.lstrip("_"))  # `open` is of io or of _io, by Python's version
            if package_of(module.__name__) == "spinodal":
                self._by_name.append(_Attributes(module))

    def _variables(self, scope: dict[str, Any], counts: Callable[[Any], bool]) -> None:
        for name, value in sorted(scope.items()):
            if not name.startswith(("__", "@")) and counts(value):
                self.visit((name, value))

    def _class(self, cls: type) -> None:
        self._put(cls.__name__)
        if self._is_users(home_of(cls)):
            self.visit((type(cls), cls.__bases__, defaults_of(cls)))
            for name, member in sorted(vars(cls).items()):
                if is_written(cls, name, member):
                    self.visit((name, member))

    def _function(self, function: FunctionType) -> None:
        scope = function.__globals__
        # Not its `__module__`, which `eval` leaves empty and `functools.wraps` takes from another.
        module = scope.get("__name__") or "__main__"
        if not self._is_users(module):
            if package_of(module) != "spinodal":
                self.names.add(function.__name__)
            self._put(function.__qualname__)
            self.visit(tuple(_captured(function)))
            return
        if isinstance(file := scope.get("__file__"), str):
            self.folders.append(Path(file).absolute().parent)
        source = source_of(module)
        scope = {**scope, **dict.fromkeys(memos)} if (memos := memos_of(module)) else scope
        self._body(function.__code__, source.text if source else "", scope)
        self.visit((function.__defaults__, function.__kwdefaults__, vars(function)))
        self.visit(tuple(_captured(function)))

    def _body(self, outer: CodeType, text: str, scope: dict[str, Any]) -> None:
        codes = list(nested_codes(outer))
        steps = [step for code in codes for step in dis.get_instructions(code)]
        if node := definition(outer, text):
            body = [ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body
            self._put(meaning([node.args, body]))
            self.strings |= composed_strings(node)
            self.names |= {"read"} if opens_to_read(node) else set()
        else:
            self._put(*_instructions(codes, steps))
        names = {name for code in codes for name in code.co_names}
        self.names |= names
        self.strings.update(_strings(step.argval for step in steps if step.opcode in dis.hasconst))
        loaded = (step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
        for name in dict.fromkeys(loaded) if node is None else sorted(set(loaded)):
            if name in scope and name not in ("__file__", "__name__"):
                self.visit(scope[name])
            elif name not in scope and type(added := getattr(builtins, name, None)) is not type:
                self.visit(added)
        for index, step in enumerate(steps):
            if step.opname == "IMPORT_NAME":
                level, members = _last_constants(steps[:index])
                self._import("." * level + step.argval, members or (), scope)
        if names & _BY_NAME:
            self._variables(scope, lambda value: not (callable(value) or inspect.ismodule(value)))
            self._by_name += [scope, _UserModules()]

    def _import(self, name: str, members: tuple[str, ...], scope: dict[str, Any]) -> None:
        """Follow an import inside a function, without loading a library that it may never need."""
        name = importlib.util.resolve_name(name, scope.get("__package__"))
        package = package_of(name)
        self._put(name)
        if package in ("spinodal", *self._own) or not is_installed(package):
            with contextlib.suppress(ImportError):  # the function's own affair, when it is called
                self.visit((__import__(name, fromlist=members), sys.modules[name]))


def _without_addresses(value: Any) -> str:
    return re.sub(r" at 0x\w+", "", repr((value, getattr(value, "__dict__", None))))


def _is_open_to_read(value: Any) -> bool:
    return issubclass(type(value), io.IOBase) and "r" in str(getattr(value, "mode", ""))


def _current(variable: ContextVar[Any]) -> Any:
    with contextlib.suppress(LookupError):
        return variable.get()
    return None


class _Attributes(dict[str, Any]):
    """One of our modules as a scope, with the names that it loads on demand."""

    def __init__(self, module: ModuleType) -> None:
        self._module = module

    def __contains__(self, name: object) -> bool:
        return hasattr(self._module, str(name))

    def __getitem__(self, name: str) -> Any:
        return getattr(self._module, name)


class _UserModules(dict[str, Any]):
    """The user's modules that are loaded, as a scope."""

    def __contains__(self, name: object) -> bool:
        return name in sys.modules and not is_installed(str(name))

    def __getitem__(self, name: str) -> Any:
        return sys.modules[name]


def _strings(constants: Iterable[Any]) -> Iterator[str]:
    for constant in constants:
        if isinstance(constant, str):
            yield constant
        elif isinstance(constant, tuple | frozenset):
            yield from _strings(constant)


def _last_constants(steps: list[dis.Instruction]) -> list[Any]:
    return [step.argval for step in steps if step.opname != "EXTENDED_ARG"][-2:]


def _instructions(codes: list[CodeType], steps: list[dis.Instruction]) -> Iterator[Any]:
    """Describe a function that has no source, such as one from `eval`, without its globals' names."""
    for code in codes:
        yield code.co_varnames[: code.co_argcount + code.co_kwonlyargcount], code.co_exceptiontable
    order: dict[str, int] = {}
    for step in steps:
        yield step.opname
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and not hasattr(builtins, step.argval):
            yield order.setdefault(step.argval, len(order))
        elif isinstance(step.argval, frozenset):
            yield sorted(map(repr, step.argval))
        elif not isinstance(step.argval, CodeType):
            yield step.argval if step.opcode in dis.hasconst else (step.argval, step.argrepr)
