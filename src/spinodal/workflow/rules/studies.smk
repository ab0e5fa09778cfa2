"""A study's store, its figure, and the figures that draw on several stores."""

from spinodal.workflow import figure_memory, program, store_memory, untracked

# Neither changes a result, so a change of either reruns nothing.
PROGRAM = untracked(program(workflow))
STRICT = untracked("--strict" if PROJECT.settings.strict else "")

PNG = report(
    PROJECT.result("figures/{name}.png"), category=PROJECT.topic, labels={"figure": "{name}"}
)
PDF = PROJECT.result("figures/{name}.pdf")
DRAWING_LOG = PROJECT.result("logs/figures/{name}.log")

# A drawing that raises leaves a placeholder, and one that is killed leaves empty files. Either way
# the report is made, and the next run draws again.
DRAWING = (
    "--placeholder --out {output.png:q} --out {output.pdf:q} 2>&1 | tee -a {log:q} >&2"
    " || touch {output:q}"
)


rule store:
    input:
        PROJECT.store_inputs,
    output:
        directory(PROJECT.result("{name}.zarr")),
    log:
        PROJECT.result("logs/{name}.log"),
    wildcard_constraints:
        name=PROJECT.one_of(PROJECT.studies),
    params:
        spinodal=PROGRAM,
        study=lambda wildcards: str(PROJECT.study_files[wildcards.name]),
        size=PROJECT.settings.size,
        strict=STRICT,
    resources:
        clients=1,
        mem_mb=store_memory(PROJECT),
    conda:
        ENVIRONMENT
    shell:
        # The run's shared cluster, if it has one, or else workers within this job.
        "{params.spinodal} run {params.study:q} --out {output:q} --size {params.size} --log {log:q}"
        ' {params.strict} "${{SPINODAL_CLUSTER_OPTION:---workers={threads}}}"'


rule figure:
    input:
        store=PROJECT.drawn_stores,
        stamp=PROJECT.figure_inputs,
    output:
        png=PNG,
        pdf=PDF,
    log:
        DRAWING_LOG,
    wildcard_constraints:
        name=PROJECT.one_of(PROJECT.studies),
    params:
        spinodal=PROGRAM,
    resources:
        clients=1,
        mem_mb=figure_memory(PROJECT),
    conda:
        ENVIRONMENT
    shell:
        "{params.spinodal} plot {input.store:q} %s" % DRAWING


rule comparison:
    input:
        stores=PROJECT.drawn_stores,
        stamp=PROJECT.figure_inputs,
    output:
        png=PNG,
        pdf=PDF,
    log:
        DRAWING_LOG,
    wildcard_constraints:
        name=PROJECT.one_of(PROJECT.comparisons),
    params:
        spinodal=PROGRAM,
        file=lambda wildcards: str(PROJECT.figure_files[wildcards.name]),
        results=untracked(str(RESULTS)),
    resources:
        clients=1,
        mem_mb=figure_memory(PROJECT),
    conda:
        ENVIRONMENT
    shell:
        "{params.spinodal} compare {params.file:q} {params.results:q} %s" % DRAWING
