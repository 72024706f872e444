"""A picture of one tree."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core, _dump
from ._figures import GREY, axes_for, plain_text
from ._types import Floats
from .booster import read_model
from .errors import InvalidArgumentError

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@plain_text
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
    tree = chosen_tree(model, tree_idx if num_trees is None else num_trees)
    names = _dump.feature_names(model)
    places, tips = _place_nodes(tree, max_depth)
    levels = max(tree[number].depth for number in places) + 1
    sideways = rankdir == "LR"
    labels = {
        at: node_label(tree[at], names, with_stats, tree[at].depth == max_depth) for at in places
    }
    # In inches, at 9 points. An edge's answer needs room between two boxes.
    width = 0.085 * max(len(line) for label in labels.values() for line in label.splitlines())
    height = 0.16 * max(label.count("\n") + 1 for label in labels.values())
    if sideways:
        ax = axes_for(ax, (width + 1) * levels, 0.5 + tips * (height + 0.25))
    else:
        ax = axes_for(ax, max(4, (width + 0.2) * tips), (height + 0.9) * levels)

    def point(node: _dump.Node) -> Floats:
        along, across = node.depth, places[node.node]
        return np.array((along, -across) if sideways else (across, -along))

    for node in map(tree.__getitem__, places):
        colour = "#e5f2e0" if node.is_leaf else "#e3edf7"
        box = {"boxstyle": "round", "facecolor": colour, "edgecolor": GREY}
        style: dict[str, Any] = {"ha": "center", "va": "center"}
        ax.annotate(labels[node.node], tuple(point(node)), bbox=box, fontsize=9, **style)
        for child, answer in [(node.left, "yes"), (node.right, "no")]:
            if child in places:
                ends = np.array([point(node), point(tree[child])])
                ax.plot(*ends.T, color=GREY, linewidth=1)
                text = f"{answer}, missing" if child == node.missing else answer
                box = {"boxstyle": "square,pad=0.1", "facecolor": "white", "edgecolor": "none"}
                ax.annotate(text, tuple(ends.mean(axis=0)), bbox=box, fontsize=7, **style)
    wide, high = (levels, tips) if sideways else (tips, levels)
    ax.set(xlim=(-0.5, wide - 0.5), ylim=(0.5 - high, 0.5))
    ax.set_axis_off()
    return ax


def chosen_tree(model: _core.Model, index: int) -> list[_dump.Node]:
    """Give the nodes of one tree."""
    trees = _dump.trees_of(model)
    if not 0 <= index < len(trees):
        raise InvalidArgumentError(f"there is no tree {index}: the model has {len(trees)}")
    return trees[index]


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


def node_label(node: _dump.Node, names: list[str], with_stats: bool, cut_off: bool) -> str:
    """Give a split's question, or a leaf's value."""
    if node.is_leaf:
        shown = node._replace(values=node.values[:4]).value_text(3 if node.values else 4)
        return (shown[:-1] + ", ...]" if len(node.values) > 4 else shown) + (
            f"\ncover {node.cover:.4g}" if with_stats else ""
        )
    if node.is_categorical:
        more = f", +{len(node.levels) - 3}" if len(node.levels) > 3 else ""
        label = f"{names[node.feature]} in\n{{{', '.join(node.levels[:3])}{more}}}"
    elif node.threshold == -np.inf:
        label = f"{node.subject(names)} is missing"
    elif node.threshold == np.inf:
        label = f"{node.subject(names)} is not missing"
    else:
        label = f"{node.subject(names)} < {node.threshold:.5g}"
    label += " ..." if cut_off else ""
    label = "\n".join(textwrap.fill(line, 28) for line in label.splitlines())
    return label + (f"\ngain {node.gain:.4g}, cover {node.cover:.4g}" if with_stats else "")
