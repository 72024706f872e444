"""Lazy prediction, partition by partition."""

import functools
from collections.abc import Callable
from typing import Any

import dask
import dask.array
import distributed
import numpy as np

from .._tables import host_array
from .._types import Array
from ..booster import Booster, read_model
from ..errors import InvalidArgumentError
from ._data import by_rows, is_frame


def predict(
    client: distributed.Client | None,
    model: Any,
    data: Any,
    output_margin: bool = False,
    *,
    base_margin: Any = None,
    offset: Any = None,
    **options: Any,
) -> Any:
    """Predict for each partition where it lies. Nothing is computed until the result is.

    Parameters
    ----------
    client : distributed.Client or None
        Accepted for XGBoost's scripts: the result runs on whatever computes it.
    model : Booster, estimator, path, bytes, or the result of :func:`train`
    data : dask.array.Array or dask.dataframe.DataFrame
    output_margin : bool
    base_margin, offset : Dask collection, optional
        Of the same kind as `data`, and partitioned as it is.
    **options
        The other arguments of :meth:`leanboost.Booster.predict`.

    Returns
    -------
    Dask collection
        An array for an array. For a frame, a series or a frame with its index, or an array if the
        result has more than two dimensions.
    """
    model = model["booster"] if isinstance(model, dict) else model
    booster = model if isinstance(model, Booster) else Booster(model_file=model)
    options |= {"output_margin": output_margin, "base_margin": base_margin, "offset": offset}
    return map_rows(Booster.predict, booster.copy(), data, options)


def map_rows(predict: Callable[..., Any], model: Any, data: Any, options: dict[str, Any]) -> Any:
    """Apply ``predict(model, partition, **options)``. The model is sent to each worker once."""
    data = by_rows(data, "the data", (2,))
    names = [name for name in ("base_margin", "offset") if options.get(name) is not None]
    margins = [by_rows(options.pop(name), name, (1, 2)) for name in names]
    for name, margin in zip(names, margins, strict=True):
        if is_frame(margin) != is_frame(data) or margin.npartitions != data.npartitions:
            raise InvalidArgumentError(
                f"{name} must be the same kind of collection as the data, partitioned as it is"
            )
    method = functools.partial(_with_margins, functools.partial(predict, **options), names)
    # No rows give the result's type and shape, and any error in the columns or the arguments.
    empty = data._meta if is_frame(data) else np.empty((0, data.shape[1]), data.dtype)
    no_margin = [np.empty((0, read_model(model).outputs))] * len(margins)
    sample = _on_array(functools.partial(method, device="cpu"), model, empty, *no_margin)
    shared = dask.delayed(model, traverse=False, pure=False)

    if is_frame(data) and sample.ndim <= 2:
        meta = _with_index(sample, empty)
        function = functools.partial(_on_frame, method)
        return data.map_partitions(function, shared, *margins, meta=meta, enforce_metadata=False)
    blocks = [_partitions(each) for each in (data, *margins)]
    rows = [np.nan] * len(blocks[0]) if is_frame(data) else data.chunks[0]
    function = dask.delayed(functools.partial(_on_array, method), pure=False)
    return dask.array.concatenate(
        [
            dask.array.from_delayed(
                function(shared, *parts), (count, *sample.shape[1:]), meta=sample
            )
            for count, *parts in zip(rows, *blocks, strict=True)
        ]
    )


def _partitions(data: Any) -> list[Any]:
    # Optimising a frame may join its partitions.
    return list(data.to_delayed(optimize_graph=False) if is_frame(data) else data.to_delayed().flat)


def _with_margins(
    predict: Callable[..., Any], names: list[str], model: Any, rows: Any, *margins: Any, **more: Any
) -> Any:
    return predict(model, rows, **dict(zip(names, margins, strict=True)), **more)


def _on_array(method: Callable[..., Any], model: Any, rows: Any, *margins: Any) -> Array:
    return host_array(method(model, rows, *margins))


def _on_frame(method: Callable[..., Any], rows: Any, model: Any, *margins: Any) -> Any:
    return _with_index(_on_array(method, model, rows, *margins), rows)


def _with_index(values: Array, rows: Any) -> Any:
    import pandas as pd

    if values.ndim == 1:
        return pd.Series(values, index=rows.index, name="prediction", dtype=values.dtype)
    return pd.DataFrame(values, index=rows.index)
