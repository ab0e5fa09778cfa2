"""The Python that rules and workers run in."""

import shlex
import sys
from pathlib import Path
from typing import Any

from spinodal.projects.scaffold import SHIPPED
from spinodal.workflow.links import link_to

_CONDA_FILE = Path("envs", "conda.yaml")


def uses_conda(workflow: Any) -> bool:
    return any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method)


def package_path() -> str:
    """Return a folder in which Python finds the spinodal that Snakemake imports, and nothing else."""
    return str(link_to(Path(__file__).parents[1]).parent.absolute())


def _escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def environment(workflow: Any) -> str:
    """Return a rule's `conda:`: the file beside the project's Snakefile, or else the package's."""
    snakefile = Path(workflow.basedir, str(workflow.modifier.base_snakefile or "Snakefile"))
    own = snakefile.parent / _CONDA_FILE
    return _escaped(str(own if own.exists() else SHIPPED / _CONDA_FILE))


def program(workflow: Any) -> str:
    """Return the words that run spinodal in a shell."""
    # The conda environment holds only the dependencies, so it never runs a stale copy of the code.
    if uses_conda(workflow):
        python = f"PYTHONPATH={shlex.quote(package_path())} python"
    else:
        # By one name, or Snakemake would take `python3` after `python` for a change of the rule.
        plain = Path(sys.executable).with_name("python")
        is_same = plain.exists() and plain.samefile(sys.executable)
        python = shlex.quote(str(plain) if is_same else sys.executable)
    return f"{python} -P -m spinodal"


def command(workflow: Any) -> str:
    """Return the start of a rule's `shell:` that runs spinodal."""
    return _escaped(program(workflow))
