"""The one path from any input to a prediction in XGBoost's shapes."""

import math
from typing import Any

import numpy as np

from . import _core
from ._settings import to_settings, whole_number
from ._tables import as_table
from ._targets import margin_columns, margin_names
from ._types import Floats, TableLike, ValuesLike
from .dataset import Dataset
from .device import DeviceArray
from .errors import InvalidArgumentError

_LEAF = _core.Output.leaf


def predict(
    model: _core.Model,
    data: TableLike,
    output: _core.Output,
    params: _core.Params,
    iteration_range: tuple[int, int] | None = None,
    margins: tuple[ValuesLike, ValuesLike] = (None, None),
    match_names: bool = True,
    strict_shape: bool = False,
    missing: float | None = None,
    *,
    codes: bool = False,
) -> Any:
    """Predict, on the host or the GPU as `data` lies. An axis of one output is left out.

    `margins` are the base margin and the offset. With `codes`, the caller may expect categories to
    be read by their codes, as XGBoost reads them.
    """
    table, source, *given = _inputs(data, model.schema if match_names else None, *margins)
    if codes and not isinstance(data, Dataset):
        table.read_categories_as_codes()
    if missing is not None:
        if not isinstance(data, Dataset):
            table.read_as(to_settings({"missing": missing}))
        elif not math.isnan(missing) and missing != data._handle.schema.missing:
            raise InvalidArgumentError("give missing to the Dataset, not beside it")
    rounds = (0, 0)
    if iteration_range is not None:
        begin, end = (whole_number(each, "iteration_range", 2**32) for each in iteration_range)
        rounds = (begin, end)

    try:
        values, shape = model.predict(
            table,
            output,
            rounds,
            given[0],
            given[1],
            margin_names(*margins),
            match_names,
            params,
            source,
        )
    except InvalidArgumentError as error:
        if formula := model.notes.get("R.formula"):
            raise InvalidArgumentError(f"{error}. {formula}") from None
        raise
    if not strict_shape:
        if shape[1] == 1:
            del shape[1]
    elif output is _LEAF:
        per_round = [1 if model.vector_leaves else model.outputs, model.trees_per_output]
        shape[1:] = [shape[1] // math.prod(per_round), *per_round]
    if isinstance(values, _core.DeviceResult):
        return DeviceArray(values, tuple(shape))
    return values.reshape(shape)


def predict_uncertainty(
    model: _core.Model,
    data: TableLike,
    kind: _core.Uncertainty,
    at: ValuesLike,
    params: _core.Params,
    margins: tuple[ValuesLike, ValuesLike],
) -> Floats:
    """Give each row's interval, survival curve or times, at these coverages, times or chances."""
    table, source, base_margin, offset = _inputs(data, model.schema, *margins)
    points = np.asarray(at, dtype=np.float64)
    values = model.predict_uncertainty(
        table, kind, points.ravel().tolist(), base_margin, offset, params, source
    )
    return values[:, 0] if points.ndim == 0 and values.shape[1] == 1 else values


def _inputs(
    data: TableLike, wanted: _core.Schema | None, base_margin: ValuesLike, offset: ValuesLike
) -> tuple[_core.Table, _core.Dataset | None, list[_core.Column], list[_core.Column]]:
    source = data._handle if isinstance(data, Dataset) else None
    table = as_table(data, None, None, wanted) if source is None else source.table()
    rows = table.rows
    return table, source, margin_columns(base_margin, rows), margin_columns(offset, rows, "offset")
