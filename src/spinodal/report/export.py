"""A store in the formats that other programs read."""

import contextlib
import io
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from spinodal.core.errors import StudyError
from spinodal.core.options import suggestion
from spinodal.kinds.registry import available_kind
from spinodal.studies.layout import chunk_shape, regions

_ROWS_AT_ONCE = 50_000
_LARGE_BYTES = 2**23
_FORMULA_STARTS = ("=", "+", "-", "@")


def _main_table(store: xr.Dataset) -> list[str]:
    """List the variables that fit one table without multiplying its rows by a trace or a curve."""
    if kind := available_kind(store.attrs["kind"]):
        own = {dim.name for part in kind.parts for each in part.variables for dim in each.dims}
    else:  # a solver ends once at each point, so the rest are traces and curves
        statuses = (data for name, data in store.data_vars.items() if str(name).endswith("status"))
        own = set(map(str, store.dims)).difference(*(data.dims for data in statuses))
    extra = own - set(store["status"].dims if "status" in store else ())
    return [str(name) for name, data in store.data_vars.items() if extra.isdisjoint(data.dims)]


@contextlib.contextmanager
def _replacing(out: Path) -> Iterator[Path]:
    """Give a file to write, which takes the place of `out` only when it is whole."""
    target = Path(os.path.realpath(out))
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".spinodal-export-{uuid.uuid4().hex[:8]}")
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        cause = error.strerror or error
        raise OSError(f"{out}: can't be written ({cause}), and is left as it was.") from None
    finally:
        draft.unlink(missing_ok=True)


def _as_text(variable: xr.Variable) -> xr.Variable:
    """Put an apostrophe before each text that a spreadsheet would take for a formula."""
    text = variable.values.astype(str)
    formula = np.isin(np.asarray(np.strings.lstrip(text), "U1"), _FORMULA_STARTS)
    return xr.Variable(variable.dims, np.where(formula, np.strings.add("'", text), text))


def _write_csv(data: xr.Dataset, file: Path) -> None:
    chosen = list(data.data_vars)
    widest = max((variable.dims for variable in data.data_vars.values()), key=len)
    order = [*widest, *(dim for dim in data.dims if dim not in widest)]
    shape = [data.sizes[dim] for dim in order]
    cuts = list(regions(shape, chunk_shape(shape, _ROWS_AT_ONCE))) or [(slice(None),) * len(shape)]
    with file.open("w", encoding="utf-8", newline="") as stream:
        for number, region in enumerate(cuts):
            rows = data.isel(dict(zip(order, region, strict=True)))
            rows = rows.assign(
                {k: _as_text(v) for k, v in rows.variables.items() if v.dtype.kind in "UO"}
            )
            table = rows.to_dataframe(order) if order else rows.expand_dims("row").to_dataframe()
            columns = [*(name for name in table if name not in chosen), *chosen]
            table[columns].to_csv(stream, index=bool(order), header=not number)


class _DeferredErrors(io.FileIO):
    """A file that reports a failed write when it is closed. HDF5 crashes if it sees one fail."""

    _error: OSError | None = None

    def write(self, data: Any) -> int:
        rest = whole = memoryview(data).cast("B")
        try:
            while rest and not self._error:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self._error = error
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self._error = self._error or error
            return 0

    def __exit__(self, *_: object) -> None:
        self.close()
        if self._error:
            raise self._error


def _write_netcdf(data: xr.Dataset, file: Path) -> None:
    chunked = data.drop_encoding()
    for name, array in data.data_vars.items():
        if array.nbytes > _LARGE_BYTES:
            chunks = array.encoding.get("chunks") or chunk_shape(array.shape)
            # With a token, as Dask would otherwise read the whole variable to name it.
            sizes = dict(zip(array.dims, chunks, strict=True))
            chunked[name] = chunked[name].chunk(sizes, token=f"{file}-{name}").variable
    with _DeferredErrors(file, "w+") as stream:
        writes = chunked.to_netcdf(stream, engine="h5netcdf", compute=False)  # type: ignore[call-overload]
        writes.compute(scheduler="synchronous")


def export(store: xr.Dataset, out: Path, variables: Sequence[str] = ()) -> list[str]:
    """Write NetCDF or CSV, by the file's suffix. Return the variables that a CSV had no room for."""
    suffix, names = out.suffix.lower(), [str(name) for name in store.data_vars]
    if suffix not in (".csv", ".nc"):
        raise StudyError(f"{out}: unknown format. End the name in .csv or .nc.")
    for name in variables:
        if name not in names:
            raise StudyError(f"the store has no variable '{name}'. {suggestion(name, names)}")
    chosen = list(variables) or (_main_table(store) if suffix == ".csv" else names)
    with _replacing(out) as draft:
        (_write_netcdf if suffix == ".nc" else _write_csv)(store[chosen], draft)
    return [] if variables else [name for name in names if name not in chosen]
