"""XGBoost's plots."""

import importlib
from typing import Any

from .. import _dump, plotting
from .._plot_tree import chosen_tree, node_label
from .._types import FilePath
from ..booster import Booster


def _named(booster: Any, fmap: FilePath) -> Booster:
    return Booster()._around(Booster(model_file=booster)._named_by(fmap))


def plot_importance(booster: Any, ax: Any = None, *, fmap: FilePath = "", **options: Any) -> Any:
    """Draw :func:`leanboost.plot_importance`, of the number of splits unless told otherwise."""
    options = {
        "importance_type": "weight",
        "xlabel": "Importance score",
        "ylabel": "Features",
    } | options
    scores = booster if isinstance(booster, dict) else _named(booster, fmap)
    return plotting.plot_importance(scores, ax, **options)


def plot_tree(booster: Any, *, fmap: FilePath = "", **options: Any) -> Any:
    """Draw :func:`leanboost.plot_tree`, which needs no Graphviz."""
    return plotting.plot_tree(_named(booster, fmap), **options)


def to_graphviz(
    booster: Any,
    *,
    fmap: FilePath = "",
    tree_idx: int = 0,
    num_trees: int | None = None,
    rankdir: str = "TB",
    with_stats: bool = False,
    **attributes: str,
) -> Any:
    """Give one whole tree as a ``graphviz.Source``. Other keywords are the graph's attributes."""
    graphviz = importlib.import_module("graphviz")
    model = _named(booster, fmap)._model()
    names = _dump.feature_names(model)
    graph = graphviz.Digraph(graph_attr={"rankdir": rankdir, **attributes})
    for node in chosen_tree(model, tree_idx if num_trees is None else num_trees):
        label = graphviz.escape(node_label(node, names, with_stats, False))
        graph.node(str(node.node), label, shape="box" if node.is_leaf else "ellipse")
        for child, answer in [] if node.is_leaf else [(node.left, "yes"), (node.right, "no")]:
            graph.edge(str(node.node), str(child), answer + ", missing" * (child == node.missing))
    return graphviz.Source(graph.source)
