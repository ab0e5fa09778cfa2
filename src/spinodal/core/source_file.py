"""A user's Python file, run from its text so that it needs no place on the import path.

A store carries that text. Reading a store's own record of its study never runs it: see `only_given`.
"""

import ast
import contextlib
import hashlib
import os
import sys
import threading
import traceback
import types
from collections.abc import Iterable, Iterator, Mapping
from contextvars import ContextVar
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from pydantic import Field

from spinodal.core.options import Options, suggestion
from spinodal.core.surroundings import composed_strings, opens_to_read, reads_files, surroundings

MODULE_PREFIX = "spinodal_user_"
_EXECUTING = threading.RLock()
_RUN: dict[str, "SourceFile"] = {}
"""The file behind each module that was made of one."""
_MEMOS: dict[str, list[str]] = {}
_GIVEN: dict[str, Path] = {}
"""The texts that the user's own studies have named in this process, and where they were."""
_FROM_A_STORE = ContextVar("from_a_store", default=False)
_GIVEN_VARIABLE = "SPINODAL_GIVEN_FILES"


def pass_on_given() -> None:
    """Let the commands that this process starts run the files that its studies have named."""
    os.environ[_GIVEN_VARIABLE] = "\n".join(map(str, _GIVEN.values()))


@contextlib.contextmanager
def only_given() -> Iterator[None]:
    """Refuse every file whose text no study of the user's has named in this process."""
    for path in map(Path, os.environ.get(_GIVEN_VARIABLE, "").splitlines()):
        with contextlib.suppress(ValueError):
            _GIVEN.setdefault(_text_at(path), path)
    token = _FROM_A_STORE.set(True)
    try:
        yield
    finally:
        _FROM_A_STORE.reset(token)


def source_of(module: str) -> "SourceFile | None":
    return _RUN.get(module)


def memos_of(module: str) -> list[str]:
    """Name the containers that a file makes and leaves empty.

    Only its own functions can fill them, as they do to remember results. What they hold says how far
    this process has come, and nothing of what is computed.
    """
    return _MEMOS.get(module, [])


def _left_empty(text: str, scope: Mapping[str, Any]) -> Iterator[str]:
    if reads_files(*_words(tree := ast.parse(text))):
        return  # they may remember what a file held before an edit
    for line in tree.body:
        if isinstance(line, ast.Assign | ast.AnnAssign) and line.value:
            name = ast.unparse(line.targets[0] if isinstance(line, ast.Assign) else line.target)
            is_made = ast.unparse(line.value) in ("{}", "[]", "dict()", "set()")
            if is_made and type(scope.get(name)) in (dict, list, set) and not scope[name]:
                yield name


def is_carried(entry: Any) -> bool:
    """Say whether a study's key `file` holds the file itself, as a store writes it."""
    is_mapping = isinstance(entry, Mapping) and {*entry} == {"name", "text"}
    return is_mapping and all(isinstance(value, str) for value in entry.values())


def _text_at(path: Path) -> str:
    try:
        return decode_source(path.read_bytes())
    except OSError as error:
        raise ValueError(
            f"{path} cannot be read ({error.strerror}). "
            "Give the path of a Python file, relative to the study file."
        ) from None
    except (SyntaxError, UnicodeDecodeError):
        raise ValueError(f"{path} is not UTF-8 text. Save the file as UTF-8.") from None


def _words(tree: ast.AST) -> tuple[set[str], set[str]]:
    """List the names and the strings in some code."""
    nodes = list(ast.walk(tree))
    names = {getattr(node, field, "") for node in nodes for field in ("id", "attr")}
    names |= {"read"} if opens_to_read(tree) else set()
    constants = (node.value for node in nodes if isinstance(node, ast.Constant))
    return names, {value for value in constants if isinstance(value, str)} | composed_strings(tree)


def _inputs(text: str, folder: Path, given: Iterable[str]) -> str:
    """Hash the files and variables that a text may read when it is run, or called with `given`."""
    try:
        names, strings = _words(ast.parse(text))
    except (SyntaxError, ValueError):  # running it says where
        return ""
    found = surroundings(names, {*strings, *given}, [folder])
    return hashlib.sha256(repr(found).encode()).hexdigest()


def _module_name(path: Path, text: str, inputs: str) -> str:
    return MODULE_PREFIX + hashlib.sha256(f"{path}\0{inputs}\0{text}".encode()).hexdigest()[:32]


class SourceFile(Options):
    """A Python file, as it was when the study was read."""

    path: Path
    text: str = Field(repr=False)
    inputs: str = Field("", repr=False)
    """A hash of the files that the text names. It is run again when they change."""

    @classmethod
    def read(cls, file: Any, folder: Path = Path(), *, given: Iterable[str] = ()) -> "SourceFile":
        if isinstance(file, SourceFile):
            return file
        if is_carried(file):
            text = file["text"]
            name = Path(file["name"]).name
            known = _GIVEN.get(text)
            path = known if known and known.name == name else Path.cwd() / name
        elif isinstance(file, str | Path):
            path = (folder / Path(file).expanduser()).resolve()
            text = _text_at(path)
        else:
            raise ValueError("'file' takes one path. Files aren't swept: write one study for each.")
        if _FROM_A_STORE.get() and text not in _GIVEN:
            raise ValueError(f"{path.name} is code, which only a study that you give may run.")
        _GIVEN[text] = path
        return cls(path=path, text=text, inputs=_inputs(text, path.parent, given))

    def written(self) -> str | dict[str, str]:
        """Return what the key `file` holds in a store's study: the file itself, without its folder."""
        return {"name": self.path.name, "text": self.text}

    @property
    def title(self) -> str:
        """What messages call it."""
        return self.path.name

    def identity(self) -> dict[str, Any]:
        return self.seed_identity()

    def seed_identity(self) -> dict[str, Any]:
        return {"sha256": hashlib.sha256(self.text.encode()).hexdigest()}

    def names(self) -> dict[str, Any]:
        """Return what the file defines. Each process runs a given file once."""
        name = _module_name(self.path, self.text, self.inputs)
        with _EXECUTING:
            if name not in sys.modules:
                sys.modules[name] = module = types.ModuleType(name)
                module.__file__ = str(self.path)
                try:
                    exec(compile(self.text, self.path, "exec", dont_inherit=True), vars(module))
                except (Exception, SystemExit) as error:
                    del sys.modules[name]
                    raise ValueError(self._refusal(error)) from None
                _RUN[name] = self
                _MEMOS[name] = list(_left_empty(self.text, vars(module)))
            return vars(sys.modules[name])

    def defined(self, name: Any) -> Any:
        """Return one thing that the file defines."""
        names = self.names()
        if not isinstance(name, str) or name not in names:
            own = [key for key in names if not key.startswith("_")]
            raise ValueError(f"{self.path.name} defines no '{name}'. {suggestion(name, own)}")
        return names[name]

    def place(self, error: BaseException) -> str:
        """Name the file, and the last of its lines that an error came through."""
        frames = traceback.walk_tb(error.__traceback__)
        lines = [n for frame, n in frames if Path(frame.f_code.co_filename).name == self.path.name]
        return f"{self.title}, line {lines[-1]}" if lines else self.title

    def _refusal(self, error: BaseException) -> str:
        if isinstance(error, SyntaxError):
            return f"{self.path.name}, line {error.lineno or 1}: not valid Python ({error.msg})."
        mend = "Mend that line."
        if isinstance(error, ImportError):
            mend = "Install that package, or put its folder on PYTHONPATH."
        return f"{self.place(error)}: running it raises {type(error).__name__} ({error}). {mend}"
