"""Pictures of SHAP values."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from . import _dump, _pandas
from ._columns import as_number, is_missing, level_text
from ._figures import GREY, axes_for, height_for, plain_text
from ._tables import host_array, take_rows
from ._types import Array, Floats, TableLike, ValuesLike
from .booster import Booster, read_model
from .dataset import Dataset
from .errors import InvalidArgumentError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS = 2000
_MOST_LEVELS = 100


@plain_text
def plot_shap_summary(
    model: Any,
    X: TableLike,
    *,
    output: int = 0,
    max_num_features: int | None = 20,
    ax: Axes | None = None,
) -> Axes:
    """Draw each column's SHAP values for up to 2,000 evenly spaced rows, coloured by its values.

    `output` picks the class or target. Levels and missing values are grey.
    """
    from matplotlib import cm, colormaps

    names, rows, values = _explain(model, X, output)
    order = np.argsort(-np.abs(values).mean(axis=0), kind="stable")[:max_num_features][::-1]
    ax = axes_for(ax, height=height_for(len(order)))
    colours = colormaps["coolwarm"].with_extremes(bad=GREY)
    for position, feature in enumerate(order):
        ranks = np.full(len(values), np.nan)
        cells, categorical = _feature_cells(model, rows, feature)
        if not categorical:
            present = ~np.isnan(cells)
            distinct, rank = np.unique(cells[present], return_inverse=True)
            ranks[present] = rank / max(1, len(distinct) - 1)
        ax.scatter(values[:, feature], position + _jitter(len(values)), s=6, c=colours(ranks))
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    ax.set_yticks(range(len(order)), [names[feature] for feature in order])
    ax.set_xlabel("SHAP value")
    bar = ax.figure.colorbar(cm.ScalarMappable(cmap=colours), ax=ax, label="Value of the column")
    bar.set_ticks([0, 1], labels=["low", "high"])
    return ax


@plain_text
def plot_shap_dependence(
    model: Any, X: TableLike, feature: str | int, *, output: int = 0, ax: Axes | None = None
) -> Axes:
    """Draw one column's SHAP values against its values, for up to 2,000 evenly spaced rows.

    `feature` is a name or a position in the model, and `output` picks the class or target. Only
    the 100 commonest levels are shown. Missing numbers are grey ticks on the left edge.
    """
    names, rows, values = _explain(model, X, output)
    if feature not in (names if isinstance(feature, str) else range(len(names))):
        raise InvalidArgumentError(f"the model has no column {feature!r}")
    index = names.index(feature) if isinstance(feature, str) else feature
    cells, categorical = _feature_cells(model, rows, index)
    effects = values[:, index]
    if categorical:
        levels, counts = np.unique(cells, return_counts=True)
        levels = np.sort(levels[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]])
        ax = axes_for(ax, max(6.4, 0.25 * len(levels)))
        for position, level in enumerate(levels):
            own = effects[cells == level]
            ax.scatter(position + _jitter(len(own)), own, s=8, color="C0")
        ax.set_xticks(range(len(levels)), levels.tolist(), rotation=45, ha="right")
    else:
        ax = axes_for(ax)
        ax.scatter(cells, effects, s=8)
        if cells.dtype.kind == "M":
            ax.tick_params(axis="x", labelrotation=45)
        absent = effects[np.isnan(cells)]
        edge = ax.get_yaxis_transform()
        ax.plot(np.full(len(absent), 0.01), absent, "_", color=GREY, transform=edge)
    ax.set(xlabel=names[index], ylabel="SHAP value")
    return ax


def shap_explanation(model: Any, X: TableLike, *, base_margin: ValuesLike = None) -> Any:
    """Give the SHAP values of every row of `X` as a ``shap.Explanation``, for shap's own plots.

    With several outputs they are the last axis, so ``explanation[:, :, 0]`` explains the first.
    """
    import shap

    booster = Booster(model_file=model)
    values = booster.predict(X, pred_contribs=True, strict_shape=True, base_margin=base_margin)
    values = np.moveaxis(np.asarray(values), 1, 2)
    outputs = values.shape[2]
    if outputs == 1:
        values = values[:, :, 0]
    rows = X.get_data() if isinstance(X, Dataset) else X
    rows = take_rows(rows, np.arange(len(values)))
    names, labels = _dump.feature_names(booster._model()), booster._model().classes.labels
    numbers = np.empty((len(values), len(names)))
    shown = np.empty(numbers.shape, object)
    for feature in range(len(names)):
        cells, categorical = _feature_cells(booster, rows, feature)
        if cells.dtype.kind == "M":
            cells = (cells - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        shown[:, feature] = cells
        numbers[:, feature] = np.unique(cells, return_inverse=True)[1] if categorical else cells
    return shap.Explanation(
        values[:, :-1],
        base_values=values[:, -1],
        data=numbers,
        display_data=shown if "c" in booster.feature_types else None,
        feature_names=names,
        output_names=labels if len(labels) == outputs else None,
    )


def _jitter(points: int) -> Floats:
    return np.random.default_rng(0).uniform(-0.3, 0.3, points)


def _explain(model: Any, X: TableLike, output: int) -> tuple[list[str], TableLike, Floats]:
    """Give the columns' names, some of the rows, and their SHAP values for one output."""
    booster = Booster(model_file=model)
    data = X.get_data() if isinstance(X, Dataset) else X
    count = data.shape[0] if hasattr(data, "shape") else len(data)
    rows = take_rows(data, np.linspace(0, count - 1, min(count, _MOST_POINTS)).astype(np.intp))
    values = booster.predict(rows, pred_contribs=True, strict_shape=True)
    if not 0 <= output < values.shape[1]:
        raise InvalidArgumentError(f"there is no output {output}: the model has {values.shape[1]}")
    return _dump.feature_names(booster._model()), rows, values[:, output, :-1]


def _feature_cells(model: Any, rows: TableLike, feature: int) -> tuple[Array, bool]:
    """Give one column as level texts if it is categorical, and else as numbers or times."""
    schema = read_model(model).schema
    name = None if schema.names is None else schema.names[feature]
    if _pandas.is_frame(rows):
        column = rows.iloc[:, feature if name is None else _pandas.column_names(rows).index(name)]
    elif hasattr(rows, "__arrow_c_stream__"):
        column = rows[name or getattr(rows, "column_names", rows.columns)[feature]]
    else:
        column = rows[:, [feature]]
    cells = np.ma.asarray(host_array(column)).ravel()
    if schema.categorical[feature]:
        texts = ["(missing)" if is_missing(cell) else level_text(cell) for cell in cells.tolist()]
        return np.array(texts), True
    if cells.dtype.kind == "M":
        return cells.filled(np.datetime64("NaT", "s")), False
    return np.array(
        [np.nan if is_missing(c) else as_number(c) for c in cells.tolist()], float
    ), False
