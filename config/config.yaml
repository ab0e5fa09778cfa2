# Heading of the report.
title: An atlas of learning

# Where stores, figures and the report go.
results: results

# Every .yaml file in this folder is a study.
studies: config/studies

# laptop, or publication: finer grids, larger p and more seeds.
size: laptop

# true: fail if any point fails, or if a figure can't be drawn.
strict: false

# true: don't ask before long work that only an upgrade of spinodal calls for.
recompute: false

# Where the workers run: local, slurm, pbs, sge, lsf, htcondor or external. See docs/cluster.md.
cluster: local

# cluster:
#   kind: slurm
#   queue: compute
#   account: my_project
#   jobs: 4
#   cores: 16
#   memory: 32GB
#   walltime: 12:00:00
