"""Pictures of a model, drawn with matplotlib. Each function takes an `ax`, and returns it."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ParamSpec

import numpy as np

from . import _dump, _pandas
from ._columns import as_number, is_missing, level_text
from ._tables import host_array, take_rows
from ._types import Array, Floats, TableLike
from .booster import Booster, read_model
from .dataset import Dataset
from .errors import InvalidArgumentError
from .planning import Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_Arguments = ParamSpec("_Arguments")
_MOST_POINTS = 2000
_MOST_LEVELS = 20
_MISSING_COLOUR = "0.6"


def _plain_text(draw: Callable[_Arguments, Axes]) -> Callable[_Arguments, Axes]:
    """Keep matplotlib from reading names and levels as mathematics or TeX."""

    @functools.wraps(draw)
    def plain(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> Axes:
        import matplotlib

        with matplotlib.rc_context({"text.parse_math": False, "text.usetex": False}):
            return draw(*args, **kwargs)

    return plain


@_plain_text
def plot_learning_curves(model: Any, metric: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw one metric, by default the last, on each evaluation set, and mark the best round."""
    fitted = read_model(model)
    metrics = [series.metric for series in fitted.history]
    if not metrics:
        raise InvalidArgumentError("the model has no scores: train it with an evaluation set")
    metric = metrics[-1] if metric is None else metric
    if metric not in metrics:
        raise InvalidArgumentError(
            f"metric is {metric!r}, but the model has {sorted(set(metrics))}"
        )
    ax = _axes(ax)
    lines, labels = [], []
    for series in fitted.history:
        if series.metric == metric:
            lines += ax.plot(series.first_round + np.arange(len(series.values)), series.values)
            labels.append(series.set)
    if fitted.best_round is not None:
        lines.append(ax.axvline(fitted.best_round, color=_MISSING_COLOUR, linestyle="--"))
        labels.append("best round")
    ax.legend(lines, labels)
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="Round", ylabel=metric)
    return ax


@_plain_text
def plot_importance(
    booster: Any,
    ax: Axes | None = None,
    *,
    importance_type: str = "weight",
    max_num_features: int | None = None,
    height: float = 0.7,
    xlim: tuple[float, float] | None = None,
    ylim: tuple[float, float] | None = None,
    title: str | None = "Feature importance",
    xlabel: str | None = None,
    ylabel: str | None = None,
    grid: bool = False,
    show_values: bool = True,
    values_format: str = "{v:.4g}",
    **kwargs: Any,
) -> Axes:
    """Draw :meth:`Booster.get_score` of a model, or a dict of scores, as bars, the largest on top.

    Other keywords go to ``Axes.barh``.
    """
    scores = booster
    if not isinstance(scores, dict):
        scores = Booster(model_file=booster).get_score(importance_type=importance_type)
    if not scores:
        raise InvalidArgumentError("the model has no splits, so no column has any importance")
    names = sorted(scores, key=scores.__getitem__, reverse=True)[:max_num_features][::-1]
    values = [scores[name] for name in names]
    ax = _axes(ax, height=_height_for(len(names)))
    bars = ax.barh(range(len(names)), values, height=height, **kwargs)
    if show_values:
        ax.bar_label(bars, [values_format.format(v=value) for value in values], padding=3)
    ax.set_yticks(range(len(names)), names)
    ax.margins(x=0.12)
    ax.set(xlim=xlim, ylim=ylim, title=title, xlabel=xlabel or importance_type, ylabel=ylabel)
    ax.grid(grid)
    return ax


@_plain_text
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
    ax = _axes(ax, height=_height_for(len(order)))
    colours = colormaps["coolwarm"].with_extremes(bad=_MISSING_COLOUR)
    for position, feature in enumerate(order):
        ranks = np.full(len(values), np.nan)
        cells, categorical = _feature_cells(model, rows, feature)
        if not categorical:
            present = ~np.isnan(cells)
            distinct, rank = np.unique(cells[present], return_inverse=True)
            ranks[present] = rank / max(1, len(distinct) - 1)
        ax.scatter(values[:, feature], position + _jitter(len(values)), s=6, c=colours(ranks))
    ax.axvline(0, color=_MISSING_COLOUR, linewidth=0.8, zorder=0)
    ax.set_yticks(range(len(order)), [names[feature] for feature in order])
    ax.set_xlabel("SHAP value")
    bar = ax.figure.colorbar(cm.ScalarMappable(cmap=colours), ax=ax, label="Value of the column")
    bar.set_ticks([0, 1], labels=["low", "high"])
    return ax


@_plain_text
def plot_shap_dependence(
    model: Any, X: TableLike, feature: str | int, *, output: int = 0, ax: Axes | None = None
) -> Axes:
    """Draw one column's SHAP values against its values, for up to 2,000 evenly spaced rows.

    `feature` is a name or a position in the model, and `output` picks the class or target. Only
    the 20 commonest levels are shown. Missing numbers are grey ticks on the left edge.
    """
    names, rows, values = _explain(model, X, output)
    if feature not in (names if isinstance(feature, str) else range(len(names))):
        raise InvalidArgumentError(f"the model has no column {feature!r}")
    index = names.index(feature) if isinstance(feature, str) else feature
    cells, categorical = _feature_cells(model, rows, index)
    effects = values[:, index]
    ax = _axes(ax)
    if categorical:
        levels, counts = np.unique(cells, return_counts=True)
        levels = np.sort(levels[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]])
        for position, level in enumerate(levels):
            own = effects[cells == level]
            ax.scatter(position + _jitter(len(own)), own, s=8, color="C0")
        ax.set_xticks(range(len(levels)), levels.tolist(), rotation=45, ha="right")
    else:
        ax.scatter(cells, effects, s=8)
        absent = effects[np.isnan(cells)]
        edge = ax.get_yaxis_transform()
        ax.plot(np.full(len(absent), 0.01), absent, "_", color=_MISSING_COLOUR, transform=edge)
    ax.set(xlabel=names[index], ylabel="SHAP value")
    return ax


@_plain_text
def plot_tree(
    booster: Any,
    *,
    tree_idx: int = 0,
    num_trees: int | None = None,
    max_depth: int = 4,
    with_stats: bool = False,
    rankdir: str = "LR",
    ax: Axes | None = None,
) -> Axes:
    """Draw one tree down to `max_depth`, from left to right, or with `rankdir="TB"` downwards.

    `num_trees` is an older name for `tree_idx`. `with_stats` adds gain and cover.
    """
    model = read_model(booster)
    trees, names = _dump.trees_of(model), _dump.feature_names(model)
    index = tree_idx if num_trees is None else num_trees
    if not 0 <= index < len(trees):
        raise InvalidArgumentError(f"there is no tree {index}: the model has {len(trees)}")
    tree = trees[index]
    places, tips = _place_nodes(tree, max_depth)
    levels = max(tree[number].depth for number in places) + 1
    sideways = rankdir == "LR"
    if sideways:
        ax = _axes(ax, 2.6 * levels, 0.5 + tips * (0.65 if with_stats else 0.45))
    else:
        ax = _axes(ax, max(4, 1.6 * tips), 1.3 * levels)

    def point(node: _dump.Node) -> Floats:
        along, across = node.depth, places[node.node]
        return np.array((along, -across) if sideways else (across, -along))

    for node in map(tree.__getitem__, places):
        colour = "#e5f2e0" if node.is_leaf else "#e3edf7"
        box = {"boxstyle": "round", "facecolor": colour, "edgecolor": _MISSING_COLOUR}
        label = _node_label(node, names, with_stats, node.depth == max_depth)
        style: dict[str, Any] = {"ha": "center", "va": "center"}
        ax.annotate(label, tuple(point(node)), bbox=box, fontsize=9, **style)
        for child, answer in [(node.left, "yes"), (node.right, "no")]:
            if child in places:
                ends = np.array([point(node), point(tree[child])])
                ax.plot(*ends.T, color=_MISSING_COLOUR, linewidth=1)
                text = f"{answer}, missing" if child == node.missing else answer
                box = {"boxstyle": "square,pad=0.1", "facecolor": "white", "edgecolor": "none"}
                ax.annotate(text, tuple(ends.mean(axis=0)), bbox=box, fontsize=7, **style)
    wide, high = (levels, tips) if sideways else (tips, levels)
    ax.set(xlim=(-0.5, wide - 0.5), ylim=(0.5 - high, 0.5))
    ax.set_axis_off()
    return ax


@_plain_text
def plot_plan(plan: Plan, *, ax: Axes | None = None) -> Axes:
    """Draw what a planned run holds while it trains, the largest on top."""
    items = sorted((item for item in plan.items if any(item[1:])), key=lambda item: sum(item[1:]))
    host, device = np.array([item[1:] for item in items]).T / 1e6
    ax = _axes(ax, height=_height_for(len(items)))
    ax.barh(range(len(items)), host, label=f"host, peak {plan.host_bytes / 1e6:,.1f} MB")
    if plan.device_bytes:
        label = f"GPU, peak {plan.device_bytes / 1e6:,.1f} MB"
        ax.barh(range(len(items)), device, left=host, label=label)
    ax.set_yticks(range(len(items)), [item[0] for item in items])
    ax.set(xlabel="MB", title="Planned working memory")
    ax.legend(loc="lower right")
    return ax


def _axes(ax: Axes | None, width: float = 6.4, height: float = 4.2) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(figsize=(width, height), layout="constrained").add_subplot()


def _height_for(bars: int) -> float:
    return min(1.6 + 0.3 * bars, 40)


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


def _place_nodes(tree: list[_dump.Node], max_depth: int) -> tuple[dict[int, float], int]:
    """Space the tips evenly, and put each other node between its children. Count the tips."""
    places: dict[int, float] = {}
    tips = 0

    def place(node: _dump.Node) -> float:
        nonlocal tips
        if node.is_leaf or node.depth >= max_depth:
            places[node.node], tips = tips, tips + 1
        else:
            places[node.node] = (place(tree[node.left]) + place(tree[node.right])) / 2
        return places[node.node]

    place(tree[0])
    return places, tips


def _node_label(node: _dump.Node, names: list[str], with_stats: bool, cut_off: bool) -> str:
    if node.is_leaf:
        return f"{node.value:.4g}" + (f"\ncover {node.cover:.4g}" if with_stats else "")
    if node.is_categorical:
        more = f", +{len(node.levels) - 3}" if len(node.levels) > 3 else ""
        label = f"{names[node.feature]} in\n{{{', '.join(node.levels[:3])}{more}}}"
    else:
        label = f"{names[node.feature]} < {node.threshold:.5g}"
    label += " ..." if cut_off else ""
    return label + (f"\ngain {node.gain:.4g}, cover {node.cover:.4g}" if with_stats else "")
