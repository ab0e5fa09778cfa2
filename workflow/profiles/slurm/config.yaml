# Each study and each figure is a Slurm job: snakemake --profile workflow/profiles/slurm all
# It needs the extra `slurm`, or: pip install snakemake-executor-plugin-slurm
# The rules work out their own memory, from what the tasks declare and from the size of the grid.
executor: slurm
jobs: 50
resources:
  clients: 10000  # lifts the limit that suits rules which share one machine
latency-wait: 60
keep-going: true

# A study that is pre-empted, or runs out of time, goes on from its journal.
retries: 3

# Slurm forgets a job MinJobAge after its end, so look at the queue well within that.
seconds-between-status-checks: 10
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 10

# The workers of a study. They share one node.
set-threads:
  store: 16

set-resources:
  store:
    runtime: 240  # minutes

default-resources:
  runtime: 20
  mem_mb: 4000
  # slurm_partition: compute
  # slurm_account: "my_project"  # in quotes, or Snakemake takes 2024_001 for 2024001
