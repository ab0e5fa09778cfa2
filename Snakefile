"""Every file in config/studies/ becomes a zarr store and a figure: `snakemake --cores 64 all`."""

from spinodal.workflow import RULES


# The rules `store`, `figure`, `comparison` and `atlas`, from the installed package.
include: RULES


rule all:
    input:
        rules.atlas.output,
