"""The report: questions, a gallery, a page for each study, and the published values."""

from spinodal.report.page import PAGES


rule atlas:
    input:
        PROJECT.report_inputs,
    output:
        page=PROJECT.result("index.html"),
        pages=directory(PROJECT.result(PAGES)),
    log:
        PROJECT.result("logs/report/atlas.log"),
    params:
        spinodal=PROGRAM,
        settings=PROJECT.report_settings,
        code=PROJECT.report_code(),
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        "{params.spinodal} report {params.settings:q} --out {output.page:q}"
        " 2>&1 | tee -a {log:q} >&2"
