"""A model's trees as text, as JSON and as a data frame, in XGBoost's layouts."""

import json
from typing import Any, NamedTuple

from . import _core
from .errors import InvalidArgumentError


class Node(NamedTuple):
    """One node. `left`, `right` and `missing` are node numbers in the same tree."""

    tree: int
    node: int
    depth: int
    feature: int  # -1 at a leaf
    left: int
    right: int
    missing: int
    threshold: float  # NaN unless the split is numeric
    gain: float
    cover: float
    value: float
    values: list[float]  # of a vector leaf, one for each output
    levels: list[str]  # those that go left
    statistic: str  # the target statistic that the threshold is on, if it is on one

    @property
    def is_leaf(self) -> bool:
        """Whether the node has no children."""
        return self.feature < 0

    @property
    def is_categorical(self) -> bool:
        """Whether the node splits by level."""
        return not self.is_leaf and self.threshold != self.threshold

    def value_text(self, digits: int) -> str:
        """Give the leaf's value, or its vector."""
        texts = ", ".join(f"{each:.{digits}g}" for each in self.values)
        return f"[{texts}]" if texts else f"{self.value:.{digits}g}"

    def subject(self, names: list[str]) -> str:
        """Give what is split: the column, or a statistic of it, as in `mean(city)`."""
        return f"{self.statistic}({names[self.feature]})" if self.statistic else names[self.feature]


def feature_names(model: _core.Model) -> list[str]:
    """Give the columns' names, or f0, f1 and so on."""
    schema = model.schema
    return schema.names or [f"f{i}" for i in range(schema.columns)]


def trees_of(model: _core.Model) -> list[list[Node]]:
    """Give each tree's nodes, by number."""
    columns = model.nodes()
    trees: list[list[Node]] = []
    for node in map(Node, *(columns[field] for field in Node._fields)):
        if node.node == 0:
            trees.append([])
        trees[-1].append(node)
    return trees


def dump(model: _core.Model, with_stats: bool, dump_format: str) -> list[str]:
    """Give one string per tree."""
    writers = {"text": _as_text, "json": _as_json}
    if dump_format not in writers:
        raise InvalidArgumentError(f"dump_format must be 'text' or 'json', not {dump_format!r}")
    names = feature_names(model)
    return [writers[dump_format](tree, names, with_stats) for tree in trees_of(model)]


def data_frame(model: _core.Model) -> Any:
    """Give one row per node."""
    import pandas as pd

    names = feature_names(model)

    def row(node: Node) -> tuple[Any, ...]:
        own, *children = (
            f"{node.tree}-{each}" if each >= 0 else None
            for each in (node.node, node.left, node.right, node.missing)
        )
        name, gain = ("Leaf", node.value) if node.is_leaf else (names[node.feature], node.gain)
        levels = node.levels if node.is_categorical else None
        return node.tree, node.node, own, name, node.threshold, *children, gain, node.cover, levels

    columns = ["Tree", "Node", "ID", "Feature", "Split", "Yes", "No", "Missing", "Gain", "Cover"]
    nodes = [node for tree in trees_of(model) for node in tree]
    rows = [row(node) for node in nodes]
    frame = pd.DataFrame(rows, columns=[*columns, "Category"])
    if any(node.statistic for node in nodes):
        frame["Statistic"] = [node.statistic or None for node in nodes]
    if model.vector_leaves:
        frame["Values"] = [node.values or None for node in nodes]
    return frame


def _statistics(node: Node, wanted: bool) -> dict[str, float]:
    if not wanted:
        return {}
    return {"cover": node.cover} if node.is_leaf else {"gain": node.gain, "cover": node.cover}


def _as_text(tree: list[Node], names: list[str], with_stats: bool) -> str:
    lines = []
    waiting = [tree[0]]
    while waiting:
        node = waiting.pop()
        if node.is_leaf:
            text = f"leaf={node.value_text(9)}"
        else:
            test = (
                ":{" + ",".join(node.levels) + "}" if node.is_categorical else f"<{node.threshold}"
            )
            text = f"[{node.subject(names)}{test}] "
            text += f"yes={node.left},no={node.right},missing={node.missing}"
            waiting += [tree[node.right], tree[node.left]]
        text += "".join(f",{key}={each:.9g}" for key, each in _statistics(node, with_stats).items())
        lines.append("\t" * node.depth + f"{node.node}:{text}\n")
    return "".join(lines)


def _as_json(tree: list[Node], names: list[str], with_stats: bool) -> str:
    written: dict[int, dict[str, Any]] = {}
    for node in reversed(tree):  # children follow their parents
        entry: dict[str, Any] = {"nodeid": node.node}
        if node.is_leaf:
            entry["leaf"] = node.values or node.value
        else:
            entry |= {
                "depth": node.depth,
                "split": node.subject(names),
                "split_condition": node.levels if node.is_categorical else node.threshold,
                "yes": node.left,
                "no": node.right,
                "missing": node.missing,
                "children": [written[node.left], written[node.right]],
            }
        written[node.node] = entry | _statistics(node, with_stats)
    return json.dumps(written[0], ensure_ascii=False)
