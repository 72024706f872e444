"""Pictures of a model, drawn with matplotlib. Each plot takes an `ax`, and returns it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ._figures import GREY, axes_for, height_for, plain_text
from ._plot_shap import plot_shap_dependence, plot_shap_summary, shap_explanation
from ._plot_tree import plot_tree
from .booster import Booster, read_model
from .errors import InvalidArgumentError
from .planning import Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = [
    "plot_importance",
    "plot_learning_curves",
    "plot_plan",
    "plot_shap_dependence",
    "plot_shap_summary",
    "plot_tree",
    "shap_explanation",
]


@plain_text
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
    ax = axes_for(ax)
    lines, labels = [], []
    for series in fitted.history:
        if series.metric == metric:
            lines += ax.plot(series.first_round + np.arange(len(series.values)), series.values)
            labels.append(series.set)
    if fitted.best_round is not None:
        lines.append(ax.axvline(fitted.best_round, color=GREY, linestyle="--"))
        labels.append("best round")
    ax.legend(lines, labels)
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="Round", ylabel=metric)
    return ax


@plain_text
def plot_importance(
    booster: Any,
    ax: Axes | None = None,
    *,
    importance_type: str = "total_gain",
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
    ax = axes_for(ax, height=height_for(len(names)))
    bars = ax.barh(range(len(names)), values, height=height, **kwargs)
    if show_values:
        ax.bar_label(bars, [values_format.format(v=value) for value in values], padding=3)
    ax.set_yticks(range(len(names)), names)
    ax.margins(x=0.18)
    ax.set(xlim=xlim, ylim=ylim, title=title, xlabel=xlabel or importance_type, ylabel=ylabel)
    ax.grid(grid)
    return ax


@plain_text
def plot_plan(plan: Plan, *, ax: Axes | None = None) -> Axes:
    """Draw what a planned run holds while it trains, the largest on top."""
    items = sorted((item for item in plan.items if any(item[1:])), key=lambda item: sum(item[1:]))
    host, device = np.array([item[1:] for item in items]).T / 1e6
    ax = axes_for(ax, height=height_for(len(items)))
    ax.barh(range(len(items)), host, label=f"host, peak {plan.host_bytes / 1e6:,.1f} MB")
    if plan.device_bytes:
        label = f"GPU, peak {plan.device_bytes / 1e6:,.1f} MB"
        ax.barh(range(len(items)), device, left=host, label=label)
    ax.set_yticks(range(len(items)), [item[0] for item in items])
    ax.set(xlabel="MB", title="Planned working memory")
    ax.legend(loc="lower right")
    return ax
