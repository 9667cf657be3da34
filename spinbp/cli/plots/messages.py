"""A factor graph hung from its root: spins as circles, factors as squares, and a numbered arrow for each message."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from spinbp.cli.plots import set_title
from spinbp.cli.text import printable
from spinbp.queries.explain import Explanation, Node

_SPIN, _ROOT, _FACTOR, _ARROW = "#d1e5f0", "#fddbc7", "#4d4d4d", "#2166ac"
_INCHES_PER_LEAF, _INCHES_PER_LEVEL = 1.1, 0.7
_MOST_INCHES = 30


def figure(answer: Explanation, title: str) -> Figure:
    root = answer.steps[-1].receiver if answer.steps else Node(0, spin=answer.root_spin)
    points = _places(answer, root)
    width, height = np.ptp(list(points.values()), axis=0)
    inches = np.array([max(4.0, (width + 1.4) * _INCHES_PER_LEAF), (height + 1.6) * _INCHES_PER_LEVEL])
    scale = min(1.0, _MOST_INCHES / inches.max())
    canvas = Figure(figsize=tuple(np.maximum(scale * inches, 2)), layout="constrained")
    set_title(canvas, title)
    axes = canvas.add_subplot(xlim=(-0.6, width + 0.6), ylim=(-height - 0.45, 0.45))
    axes.set_axis_off()
    centred: dict[str, Any] = {"ha": "center", "va": "center", "parse_math": False}
    for number, step in enumerate(answer.steps, 1):
        start, end = points[step.sender.number], points[step.receiver.number]
        gaps = [scale * (7 if node.factor else 13) for node in (step.sender, step.receiver)]
        arrow = {
            "arrowstyle": "-|>",
            "color": _ARROW,
            "shrinkA": gaps[0],
            "shrinkB": gaps[1],
            "mutation_scale": 12 * scale,
        }
        axes.annotate("", end, start, arrowprops=arrow)
        x, y = np.average([start, end], axis=0, weights=[0.58, 0.42]).tolist()
        box = {"boxstyle": "round,pad=0.12", "facecolor": "white", "edgecolor": "none"}
        axes.text(x, y, str(number), color=_ARROW, fontsize=9 * scale, bbox=box, **centred)
    for node in (*(step.sender for step in answer.steps), root):
        x, y = points[node.number]
        if node.factor is None:
            colour = _ROOT if node is root else _SPIN
            axes.plot(x, y, "o", markersize=24 * scale, color=colour, markeredgecolor=_FACTOR)
            axes.text(x, y, printable(str(node.spin)), fontsize=10 * scale, **centred)
        else:
            axes.plot(x, y, "s", markersize=11 * scale, color=_FACTOR)
            name = printable(f"f({','.join(map(str, node.factor))})")
            style: dict[str, Any] = centred | {"ha": "left", "fontsize": 8 * scale, "color": _FACTOR}
            axes.annotate(name, (x, y), (9 * scale, 0), textcoords="offset points", **style)
    return canvas


def _places(answer: Explanation, root: Node) -> dict[int, tuple[float, float]]:
    """Leaves stand side by side in the order in which they send, and any other node amid those that send to it."""
    depths, below, across = {root.number: 0}, {root.number: list[float]()}, {}
    for step in reversed(answer.steps):
        depths[step.sender.number], below[step.sender.number] = depths[step.receiver.number] + 1, []
    leaves = iter(range(len(depths)))
    for node, receiver in [*((step.sender, step.receiver) for step in answer.steps), (root, None)]:
        senders = below[node.number]
        across[node.number] = (senders[0] + senders[-1]) / 2 if senders else next(leaves)
        if receiver:
            below[receiver.number].append(across[node.number])
    return {number: (across[number], -depth) for number, depth in depths.items()}
