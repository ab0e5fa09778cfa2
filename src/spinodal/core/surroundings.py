"""What a user's code reads from outside Python: files, and variables of the environment.

Both are found by the strings that the code holds. Too much is watched rather than too little, since
that costs only time.
"""

import os
import re
from collections.abc import Iterable, Iterator, Set
from pathlib import Path

from spinodal.core.data_files import content_hash

_READER = re.compile(
    r"(load|read|open_|imread|genfromtxt|from_?file|memmap|File$|connect$|\w*glob$)"
)
_LISTERS = {"iterdir", "listdir", "scandir"}
_WRITING_MODES = {"w", "a", "x", "wb", "ab", "xb"}
_ENVIRONMENT = {"environ", "environb", "getenv", "expandvars"}
_LAST_PIECE = re.compile(r"[\w-]*\.[A-Za-z]\w*")  # of a name that an f-string puts together
_LEAST_PIECE = 4  # characters of a variable's name that is put together
_LONGEST_PATH = 4096


def reads_files(names: Set[str], strings: Set[str]) -> bool:
    """Say whether code that uses these names and strings may read a file."""
    only_writes = bool(strings & _WRITING_MODES) and not strings & {"r", "rb"}
    return any(map(_READER.match, names)) or ("open" in names and not only_writes)


def _files(folder: Path, word: str) -> list[Path]:
    """List the files that a string names, in full, as a pattern, or by the end of their names."""
    if os.path.isfile(whole := folder / os.path.expanduser(word)):
        return [whole]
    pattern = f"*{word}" if _LAST_PIECE.fullmatch(word) else word
    if not re.fullmatch(r"[\w./-]*\*[\w.*-]*", pattern) or pattern.startswith("/"):
        return []
    return sorted(filter(os.path.isfile, folder.glob(re.sub(r"\*+", "*", pattern))))


def file_contents(strings: Iterable[str], folders: Iterable[Path], *, listed: bool) -> list[str]:
    """Hash the files that some strings name, from any of the folders or of those that they name.

    With `listed`, every file of a named folder counts. The files' places don't.
    """
    words = sorted(word for word in strings if 0 < len(word) < _LONGEST_PATH and word.isprintable())
    bases = {Path.cwd(), *folders}
    places = (base / os.path.expanduser(word) for base in bases for word in words if word != "/")
    named = set(filter(os.path.isdir, places))
    files = {file for folder in bases | named for word in words for file in _files(folder, word)}
    files |= {file for folder in named for file in _files(folder, "*") if listed}
    return sorted({f"{file.name} {content_hash(file)}" for file in files})


def _variables(strings: Set[str]) -> Iterator[str]:
    pieces = tuple(word for word in strings if len(word) >= _LEAST_PIECE)
    for name, value in sorted(os.environ.items()):
        is_expanded = any(f"${name}" in word or f"${{{name}}}" in word for word in pieces)
        if name in strings or name.startswith(pieces) or name.endswith(pieces) or is_expanded:
            yield f"{name}={value}"


def surroundings(names: Set[str], strings: Set[str], folders: Iterable[Path]) -> list[str]:
    """Describe the files and variables that code with these names and strings may read."""
    found = list(_variables(strings)) if names & _ENVIRONMENT else []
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
