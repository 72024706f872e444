"""Draws each fit's speed-up as a bar."""

from pathlib import Path

from matplotlib.figure import Figure


def draw(ratios: dict[str, float], title: str, path: Path) -> None:
    ordered = sorted(ratios, key=ratios.__getitem__)
    figure = Figure(figsize=(7.5, 0.8 + 0.19 * len(ordered)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(ordered, [ratios[name] for name in ordered], color="#3b7ea1")
    axes.bar_label(bars, fmt="%.1f", padding=2, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xlabel="fastest peer's time / leanboost's", ylim=(-0.7, len(ordered) - 0.3))
    axes.set_title(title, fontsize=10)
    axes.tick_params(axis="y", labelsize=8, length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    figure.savefig(path, dpi=110)
