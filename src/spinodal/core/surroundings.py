"""What a user's code reads from outside Python: files, variables of the environment, and arguments.

They are found by the strings that the code holds. Too much is watched rather than too little, since
that costs only time.
"""

import ast
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Set
from pathlib import Path
from typing import Any

from spinodal.core.data_files import content_hash

_READER = re.compile(
    r"(\w+_)?(load|read|open_|imread|genfromtxt|from_?file|memmap|run_path)"
    r"|\w*(File|glob)$|connect$"
)
_LISTERS = {"iterdir", "listdir", "scandir"}
_WRITING_MODES = {"w", "a", "x", "wb", "ab", "xb"}
_ENVIRONMENT = {"environ", "environb", "getenv", "expandvars"}
_LAST_PIECE = re.compile(r"[\w-]*(\.[A-Za-z]\w*)+")  # of a name that an f-string puts together
_BLANK = re.compile(r"\{[^{}]*\}|%[\d.]*[sdifg]")  # which `format` or `%` fills in
_LEAST_LETTERS = 3  # of a name with blanks, or any message would match some file
_NESTED_FOLDERS = 3  # as in os.path.join("data", "train", "small", "x.npy")
_LEAST_PIECE = 4  # characters of a variable's name that is put together
_LONGEST_PATH = 4096


def reads_files(names: Set[str], strings: Set[str]) -> bool:
    """Say whether code that uses these names and strings may read a file."""
    only_writes = bool(strings & _WRITING_MODES) and not strings & {"r", "rb"}
    return any(map(_READER.match, names)) or ("open" in names and not only_writes)


def strings_in(entry: Any) -> Iterator[str]:
    """Yield the strings in an entry of a study, at any depth."""
    if isinstance(entry, str):
        yield entry
    elif isinstance(entry, Mapping | list | tuple):
        for item in entry.values() if isinstance(entry, Mapping) else entry:
            yield from strings_in(item)


def _with_blanks(node: ast.AST) -> str:
    """Write a text that code puts together, with {} for each piece that isn't a constant."""
    if isinstance(node, ast.JoinedStr):
        return "".join(map(_with_blanks, node.values))
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return _with_blanks(node.left) + _with_blanks(node.right)
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else "{}"


def composed_strings(tree: ast.AST) -> set[str]:
    """List the texts that some code puts together, as templates for `format`."""
    composed = (node for node in ast.walk(tree) if isinstance(node, ast.JoinedStr | ast.BinOp))
    return set(map(_with_blanks, composed))


def opens_to_read(tree: ast.AST) -> bool:
    """Say whether some code calls `open` without a mode that only writes."""
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        if getattr(call.func, "id", getattr(call.func, "attr", "")) == "open":
            arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
            if not _WRITING_MODES & set(map(_with_blanks, arguments)):
                return True
    return False


def _pattern(word: str) -> str:
    """Return the pattern of the names that a string may be, or be the end of. "" if there is none."""
    if _BLANK.search(word):
        word = _BLANK.sub("*", word).removeprefix("*/")
        if sum(map(str.isalpha, word)) < _LEAST_LETTERS:
            return ""
    pattern = f"*{word}" if _LAST_PIECE.fullmatch(word) else word
    is_pattern = "*" in pattern and re.fullmatch(r"(?!/)[\w./*-]*[\w.*-]", pattern)
    return re.sub(r"\*+", "*", pattern) if is_pattern else ""


def _files(folder: Path, word: str) -> list[Path]:
    """List the files that a string names, in full, as a pattern, or by the end of their names."""
    if os.path.exists(whole := folder / os.path.expanduser(word)):
        return [whole]
    return list(folder.glob(pattern)) if (pattern := _pattern(word)) else []


def _contents(place: Path) -> Iterator[str]:
    """Hash a file, or a folder that stands for one, as a zarr store does."""
    if os.path.isfile(place):
        yield f"{place.name} {content_hash(place)}"
    elif place.suffix in (".zarr", ".parquet"):
        for file in filter(os.path.isfile, [place / ".zattrs", *place.rglob("[!.]*")]):
            yield f"{file.relative_to(place.parent).as_posix()} {content_hash(file)}"


def _folders(words: list[str], bases: Set[Path]) -> set[Path]:
    """Find the folders that some strings name, alone or one within another."""
    places = {base / os.path.expanduser(word) for base in bases for word in words if word != "/"}
    # The first piece of a path may end within a file's name.
    places |= {place.parent for place in places if not os.path.exists(place)} - bases - {Path("/")}
    named = set(filter(os.path.isdir, places))
    inner = [word for word in words if not word.startswith((".", "/"))]
    for _ in range(_NESTED_FOLDERS - 1):
        named |= set(filter(os.path.isdir, [folder / word for folder in named for word in inner]))
    return named


def file_contents(strings: Iterable[str], folders: Iterable[Path], *, listed: bool) -> list[str]:
    """Hash the files that some strings name, from any of the folders or of those that they name.

    With `listed`, every file of a named folder counts. The files' places don't.
    """
    words = sorted(word for word in strings if 0 < len(word) < _LONGEST_PATH and word.isprintable())
    bases = {Path.cwd(), *folders}
    named = _folders(words, bases)
    files = {file for folder in bases | named for word in words for file in _files(folder, word)}
    files |= {file for folder in named for file in _files(folder, "*") if listed and file.is_file()}
    return sorted({line for file in files for line in _contents(file)})


def _variables(strings: Set[str]) -> Iterator[str]:
    pieces = tuple(word for word in strings if len(word) >= _LEAST_PIECE)
    for name, value in sorted(os.environ.items()):
        is_expanded = any(f"${name}" in word or f"${{{name}}}" in word for word in pieces)
        if name in strings or name.startswith(pieces) or name.endswith(pieces) or is_expanded:
            yield f"{name}={value}"


def surroundings(names: Set[str], strings: Set[str], folders: Iterable[Path]) -> list[str]:
    """Describe the files and variables that code with these names and strings may read."""
    found = list(_variables(strings)) if names & _ENVIRONMENT else []
    if "argv" in names:
        found += sys.argv[1:]
    if reads_files(names, strings):
        found += file_contents(strings, folders, listed=bool(names & _LISTERS))
    return found


def portable(text: str, home: Path | None) -> str:
    """Write a path within a project so that it stays the same when the project moves.

    `home` is the folder of the code that holds the path. Any other string is returned as it is.
    """
    if not (len(text) < _LONGEST_PATH and os.path.isabs(text) and os.path.exists(text)):
        return text
    path = Path(text)
    if home and (path.is_relative_to(home) or home.is_relative_to(path)):
        return f"<code>/{os.path.relpath(path, home)}"
    return f"<here>/{os.path.relpath(path)}" if path.is_relative_to(Path.cwd()) else text
