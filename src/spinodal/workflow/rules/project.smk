"""All the rules of a project. Its Snakefile includes this file, or another workflow's `module` does."""

from spinodal.workflow import WorkflowProject, command, environment, join_run

PROJECT = WorkflowProject.read(workflow)
RESULTS = PROJECT.output_folder()

# A rule that calls SPINODAL also says `conda: ENVIRONMENT`.
SPINODAL = command(workflow)
ENVIRONMENT = environment(workflow)

join_run(workflow, PROJECT)


report: "caption.rst"


include: "studies.smk"
include: "report.smk"
