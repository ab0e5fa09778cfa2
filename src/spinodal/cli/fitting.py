"""The command that fits a Bayesian model to a table."""

import re
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

from spinodal.core.errors import error_context

app = typer.Typer()

_SHOWN = 20
_KEY = re.compile(r"'(drop|keep|header|decimal|comments|array):")


def _column(text: str) -> int | str:
    return int(text) if re.fullmatch(r"-?\d+", text) else text


def _columns(texts: list[str] | None) -> tuple[int | str, ...] | None:
    return tuple(map(_column, texts)) if texts else None


def _model(text: str) -> Any:
    from spinodal.studies.document import parse

    return parse(text) if text.lstrip().startswith("{") else text


@app.command()
def fit(
    data: Annotated[Path, typer.Argument(help="A CSV, .npy, .npz, .mat or HDF5 table.")],
    labels: Annotated[
        str, typer.Option(help="Their column: a name, or a position from 0 (-1 is the last).")
    ],
    prior: Annotated[
        str, typer.Option(help="A name, or an entry as in a study. Options left out are learnt.")
    ] = "multiscale",
    channel: Annotated[
        str | None, typer.Option(help="Likewise. By default logistic for two classes, else linear.")
    ] = None,
    algorithm: Annotated[str, typer.Option(help="auto, ep, gvamp or amp.")] = "auto",
    intercept: Annotated[bool, typer.Option(help="Fit a constant term.")] = True,
    max_iter: Annotated[int, typer.Option(min=1, help="Most iterations.")] = 1000,
    out: Annotated[Path | None, typer.Option(help="A CSV file for all the coefficients.")] = None,
    drop: Annotated[
        list[str] | None, typer.Option(help="A column to leave out; may be repeated.")
    ] = None,
    keep: Annotated[
        list[str] | None, typer.Option(help="A feature that looks like an index or a label.")
    ] = None,
    header: Annotated[bool | None, typer.Option(help="Whether the first row has names.")] = None,
    decimal: Annotated[str | None, typer.Option(help="The decimal mark: . or ,")] = None,
    comments: Annotated[bool | None, typer.Option(help="Whether # starts a comment.")] = None,
    array: Annotated[
        str | None,
        typer.Option(help="The inputs, among several arrays. --labels may name another."),
    ] = None,
) -> None:
    """Fit a sparse Bayesian model to a table, and print its coefficients with their errors."""
    from spinodal.estimators.tables import coefficients, estimator_for, summary
    from spinodal.models.inputs.columns import Layout
    from spinodal.models.inputs.formats import read_labelled

    if decimal not in (None, ".", ","):
        raise typer.BadParameter("give . or ,", param_hint="--decimal")
    if out and out.exists() and out.samefile(data):
        raise typer.BadParameter("that is the data. Choose another file.", param_hint="--out")
    layout = Layout(_columns(drop), _columns(keep), header, decimal, comments)
    with error_context(data), warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always", UserWarning)
        try:
            table = read_labelled(data.read_bytes(), array, layout, _column(labels))
        except ValueError as error:  # the reader's advice is in the words of a study
            flags = ", ".join(f"--{key}" for key in dict.fromkeys(_KEY.findall(str(error))))
            raise ValueError(f"{error}{flags and f' Here, use {flags}.'}") from None
        estimator = estimator_for(table.labels, channel and _model(channel))
        options = {"algorithm": algorithm, "fit_intercept": intercept, "max_iter": max_iter}
        estimator.set_params(prior=_model(prior), **options).fit(table.inputs, table.labels)
    rows = coefficients(estimator, table.names)
    print(summary(estimator, len(table.labels), rows, _SHOWN))
    for warning in raised:
        print(f"warning: {warning.message}", file=sys.stderr)
    if estimator.status_ == "diverged":
        raise typer.Exit(1)
    if out:
        rows.to_csv(out, index=False)
