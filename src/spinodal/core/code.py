"""The code behind a kind, a model or a function, wherever it was written.

This package's code is known by its syntax. A user's code is known by what is in memory, since that is
what runs: see `spinodal.core.walk`. Other libraries are known by name and version.
"""

import ast
import hashlib
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spinodal.core.authorship import package_of
from spinodal.core.source_file import source_of
from spinodal.core.surroundings import reads_files
from spinodal.core.syntax import computation, meaning
from spinodal.core.walk import Walk


@dataclass(frozen=True)
class Code:
    """All the code that some objects can reach."""

    modules: tuple[str, ...]
    """The modules of this package."""
    user_modules: tuple[str, ...]
    """The user's own modules, which workers may lack or may have in another version."""
    definitions: str
    """A hash of the objects, with the user's code in them."""
    reads_files: bool = False
    """Whether the user's code may open a file that it is given."""
    folders: tuple[Path, ...] = ()
    """Where the user's code lies, and so where it may look for such a file."""

    @property
    def fingerprint(self) -> str:
        text = computation(*self.modules) + self.definitions
        return hashlib.sha256(text.encode()).hexdigest()[:16]


def _statements(module: str) -> str:
    """Hash what a module was read from. A script's text is left out: most of it only asks and draws."""
    if source := source_of(module):
        return meaning(ast.parse(source.text), declares=True)
    file = getattr(sys.modules.get(module), "__file__", None) if module != "__main__" else None
    if not (file and Path(file).is_file()):
        return ""
    content = Path(file).read_bytes()
    try:
        return meaning(ast.parse(content), declares=True)
    except (SyntaxError, ValueError):  # a compiled extension, or a file in the middle of an edit
        return hashlib.sha256(content).hexdigest()


def code_of(*objects: Any, own: Iterable[str] = (), given: Iterable[str] = ()) -> Code:
    """Find the code that some objects depend on.

    Parameters
    ----------
    own
        The modules that define a kind or a model. Their packages are followed even if installed. If
        any is given, all statements of the user's files count too, as they may set up a library.
    given
        Strings that the code is called with. The files and variables that they name count.

    Examples
    --------
    >>> def key(source):  # of a function that a user typed
    ...     return code_of(eval(source, {})).fingerprint
    >>> key("lambda z: z * z") == key("lambda z: (z*z)"), key("lambda z: z * z") == key("lambda z: z")
    (True, False)
    """
    packages = {*map(package_of, own)}
    walk = Walk(packages)
    walk.strings.update(given)
    walk.visit(objects)
    definitions = walk.finish()
    statements = sorted(map(_statements, walk.user_modules)) if packages else []
    return Code(
        tuple(sorted(walk.modules)),
        tuple(sorted(walk.user_modules)),
        hashlib.sha256(repr((definitions, statements)).encode()).hexdigest()[:32],
        reads_files(walk.names, walk.strings),
        tuple(dict.fromkeys(walk.folders)),
    )
