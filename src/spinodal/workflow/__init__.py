"""All that the Snakefile and its rules import.

Snakemake is not imported here. The Snakefile passes in its `workflow` object.
"""

from pathlib import Path

from spinodal.core.garbage import seldom_collected

with seldom_collected():
    from spinodal.workflow.hooks import Hooks, join_run
    from spinodal.workflow.project import WorkflowProject, untracked
    from spinodal.workflow.recovery import recover_on_start
    from spinodal.workflow.resources import figure_memory, limit_clients, store_memory
    from spinodal.workflow.software import command, environment, program

RULES = str(Path(__file__).with_name("rules") / "project.smk")
"""The rules of a project, for a Snakefile's `include:` or a module's `snakefile:`."""

__all__ = [
    "RULES",
    "Hooks",
    "WorkflowProject",
    "command",
    "environment",
    "figure_memory",
    "join_run",
    "limit_clients",
    "program",
    "recover_on_start",
    "store_memory",
    "untracked",
]
