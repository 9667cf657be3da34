"""Places in the plane for the nodes of a graph, with neighbours about 1 apart."""

from math import isqrt

import numpy as np

from spinbp.arrays import Floats, Ints

Points = np.ndarray[tuple[int, ...], np.dtype[np.complex128]]
Neighbours = list[list[int]]

_MOST_IN_A_ROW = 12
_LONGEST_STRIP = 6
_MOST_PIVOTS = 150
_RELAXATIONS = 80


def lattice(n_nodes: int, edges: Ints) -> Points | None:
    """Rows and columns, if the nodes are numbered row by row on a square lattice, which may wrap around."""
    if len(edges) < n_nodes or np.bincount(edges.ravel()).max() < 3:
        return None
    for width in (width for width in range(n_nodes // 2, 1, -1) if n_nodes % width == 0):
        rows, columns = np.divmod(np.arange(n_nodes), width)
        down, across = (np.abs(np.subtract(*place[edges.T])) for place in (rows, columns))
        if (np.minimum(down, n_nodes // width - down) + np.minimum(across, width - across) == 1).all():
            return _folded(rows, columns)
    return None


def _folded(rows: Ints, columns: Ints) -> Points:
    """A long strip is cut into lines, like text."""
    short, long = sorted((rows, columns), key=np.max)
    height, width = int(short.max()) + 2, int(long.max()) + 1
    if width <= _LONGEST_STRIP * height:
        return np.asarray(columns - 1j * rows)
    lines, places = np.divmod(long, isqrt(width * height) + 1)
    return np.asarray(places - 1j * (lines * height + short))


def scattered(n_nodes: int, edges: Ints) -> Points:
    """Lay out each connected part, and set the parts side by side."""
    neighbours: Neighbours = [[] for _ in range(n_nodes)]
    for first, second in np.unique(np.sort(edges), axis=0).tolist():
        neighbours[first].append(second)
        neighbours[second].append(first)
    points, parts, seen = np.zeros(n_nodes, dtype=complex), [], set[int]()
    for start in range(n_nodes):
        if start not in seen:
            index = {node: place for place, node in enumerate(_parents(neighbours, start))}
            seen.update(index)
            parts.append(list(index))
            points[parts[-1]] = _connected([[index[other] for other in neighbours[node]] for node in index])
    _shelve(points, sorted(parts, key=len, reverse=True))
    return points


def _parents(neighbours: Neighbours, root: int) -> dict[int, int]:
    """A breadth-first search: each node reached, in order, with the node that led to it."""
    parents, queue = {root: root}, [root]
    for node in queue:
        for other in neighbours[node]:
            if other not in parents:
                parents[other] = node
                queue.append(other)
    return parents


def _distances(neighbours: Neighbours, root: int) -> Floats:
    steps = [-1] * len(neighbours)
    for node, parent in _parents(neighbours, root).items():
        steps[node] = steps[parent] + 1
    return np.array(steps, dtype=float)


def _connected(neighbours: Neighbours) -> Points:
    degrees = list(map(len, neighbours))
    if sum(degrees) > 2 * (len(neighbours) - 1):
        return _stressed(neighbours)
    from_end = _distances(neighbours, int(_distances(neighbours, 0).argmax()))
    if max(degrees) <= 2:
        return _winding(from_end)
    from_other_end = _distances(neighbours, int(from_end.argmax()))
    radial = _radial(neighbours, int(np.maximum(from_end, from_other_end).argmin()))
    return _stressed(neighbours, radial) if len(neighbours) <= _MOST_PIVOTS else radial


def _winding(places: Floats) -> Points:
    """A chain, to and fro."""
    width = max(_MOST_IN_A_ROW, isqrt(len(places)) + 1)
    rows, columns = np.divmod(places, width)
    return np.asarray(np.where(rows % 2, width - 1 - columns, columns) - 1j * rows)


def _radial(neighbours: Neighbours, root: int) -> Points:
    """A tree in rings around its root. Each node has a wedge in proportion to its descendants."""
    parents = list(_parents(neighbours, root).items())[1:]
    sizes = [1.0 if len(others) == 1 else 0.0 for others in neighbours]
    for node, parent in reversed(parents):
        sizes[parent] += sizes[node]
    free, middles = [0.0] * len(sizes), np.zeros(len(sizes))
    for node, parent in parents:
        free[node], middles[node] = free[parent], free[parent] + sizes[node] / 2
        free[parent] += sizes[node]
    return np.asarray(_distances(neighbours, root) * np.exp(2j * np.pi * middles / sizes[root]))


def _stressed(neighbours: Neighbours, start: Points | None = None) -> Points:
    """Make lengths in the plane match path lengths: those of the edges, and those to some far-flung pivots."""
    pivots, columns = [0], [_distances(neighbours, 0)]
    nearest = columns[0]
    while len(pivots) < min(len(neighbours), _MOST_PIVOTS):
        pivots.append(int(nearest.argmax()))
        columns.append(_distances(neighbours, pivots[-1]))
        nearest = np.minimum(nearest, columns[-1])
    lengths = np.column_stack(columns)
    points = _principal(lengths) if start is None else start
    points = points + np.random.default_rng(0).normal(0, 0.05, (len(points), 2)) @ [1, 1j]  # parts twins
    weights = np.where(lengths > 1, len(points) / len(pivots) / np.maximum(lengths, 1) ** 2, 0)
    degrees = np.array(list(map(len, neighbours)))
    heads, tails = np.repeat(np.arange(len(points)), degrees), np.concatenate(neighbours)
    for _ in range(_RELAXATIONS):
        pull = (weights * (points[pivots] + lengths * np.sign(points[:, None] - points[pivots]))).sum(axis=1)
        np.add.at(pull, heads, points[tails] + np.sign(points[heads] - points[tails]))
        points = (points + 2 * pull / (weights.sum(axis=1) + degrees)) / 3
    return _level(points)


def _principal(lengths: Floats) -> Points:
    """Classical scaling, from the path lengths (node, pivot)."""
    squares = lengths**2 - (lengths**2).mean(axis=0)
    axes, spreads, _ = np.linalg.svd(squares - squares.mean(axis=1, keepdims=True), full_matrices=False)
    points = axes[:, :2] * np.sqrt(spreads[:2]) @ [1, 1j]
    return np.asarray(points * lengths.max() / 2 / np.abs(points).max())


def _level(points: Points) -> Points:
    """Turn the drawing so that its box is smallest, and wider than tall."""
    turned = points * np.exp(1j * np.radians(np.arange(180)))[:, None]
    widths, heights = np.ptp(turned.real, axis=1), np.ptp(turned.imag, axis=1)
    return np.asarray(turned[np.where(widths >= heights, widths * heights, np.inf).argmin()])


def _shelve(points: Points, parts: list[list[int]]) -> None:
    """Move the parts into rows that fill a rough square."""
    boxes = [(np.ptp(points[part].real) + 1, np.ptp(points[part].imag) + 1) for part in parts]
    room = 1.2 * np.sqrt(sum(width * height for width, height in boxes))
    left = top = tallest = 0.0
    for part, (width, height) in zip(parts, boxes, strict=True):
        if left and left + width > room:
            left, top, tallest = 0.0, top - tallest, 0.0
        points[part] += complex(left - points[part].real.min(), top - points[part].imag.max())
        left, tallest = left + width, max(tallest, height)
