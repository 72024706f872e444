"""The one path from any input to a prediction in XGBoost's shapes."""

import math
from typing import Any

from . import _core
from ._settings import whole_number
from ._tables import as_table
from ._targets import margin_columns
from ._types import TableLike, ValuesLike
from .dataset import Dataset
from .device import DeviceArray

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
) -> Any:
    """Predict, on the host or the GPU as `data` lies. An axis of one output is left out.

    `margins` are the base margin and the offset.
    """
    base_margin, offset = margins
    if isinstance(data, Dataset):
        table = data._handle.table()
        missing = data._handle.schema.missing
        if base_margin is None and offset is None:
            base_margin, offset = map(data._margins().get, ("base_margin", "offset"))
    else:
        table = as_table(data, None, None, model.schema if match_names else None)
    if missing is not None and not math.isnan(missing) and missing != model.schema.missing:
        model = model.with_schema(missing=missing)
    rounds = (0, 0)
    if iteration_range is not None:
        begin, end = (whole_number(each, "iteration_range", 2**32) for each in iteration_range)
        rounds = (begin, end)

    given = margin_columns(base_margin, table.rows), margin_columns(offset, table.rows, "offset")
    values, shape = model.predict(table, output, rounds, *given, match_names, params)
    if not strict_shape:
        if shape[1] == 1:
            del shape[1]
    elif output is _LEAF:
        per_round = [model.outputs, model.trees_per_output]
        shape[1:] = [shape[1] // math.prod(per_round), *per_round]
    if isinstance(values, _core.DeviceResult):
        return DeviceArray(values, tuple(shape))
    return values.reshape(shape)
