"""Pictures. matplotlib is loaded only when one is drawn."""

import textwrap
import warnings
from collections.abc import Callable
from io import BytesIO
from typing import TYPE_CHECKING, Any

from spinbp.arrays import Floats
from spinbp.cli.text import printable
from spinbp.errors import TooLargeError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from spinbp.model import Model
    from spinbp.queries.density import Density
    from spinbp.queries.explain import Explanation
    from spinbp.results import Answer
    from spinbp.results.ground_state import GroundState
    from spinbp.results.marginals import Marginals

MOST_SPINS = 10_000
MOST_LINES = 100_000
_LETTERS_PER_INCH = 12

_STYLE: dict[Any, Any] = {
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "savefig.dpi": 200,
    "pdf.fonttype": 42,  # journals refuse the default, Type 3
    "text.usetex": False,  # TeX would run the labels
}


def picture_of(draw: Callable[[], Figure], extension: str) -> bytes:
    from matplotlib import rc_context

    picture = BytesIO()
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        draw().savefig(picture, format=extension)
    return picture.getvalue()


def check_drawable(model: Model) -> None:
    n_lines = sum(len(group.scopes) * (len(group.shape) - 1) for group in model.groups)
    if model.n_spins > MOST_SPINS or n_lines > MOST_LINES:
        raise TooLargeError(
            f"--plot draws up to {MOST_SPINS:,} spins and {MOST_LINES:,} couplings, "
            f"not {model.n_spins:,} and {n_lines:,}; leave it out"
        )


def set_title(canvas: Figure, title: str) -> None:
    """matplotlib's own wrapping reads text between dollars as a formula, even when told not to."""
    lines = textwrap.fill(title, int(_LETTERS_PER_INCH * canvas.get_figwidth()), max_lines=3, placeholder=" …")
    canvas.suptitle(lines, parse_math=False, fontsize="medium")


def titled(title: str, answer: Answer) -> str:
    """A picture travels without the command's output, so it says when it is not exact."""
    if answer.exact:
        return title
    return f"{title} (loopy belief propagation{', not converged' if answer.converged is False else ''})"


def curves(record: object, title: str, *, per_spin: bool) -> Figure:
    from spinbp.cli.plots.panels import figure

    return figure(record, title, per_spin=per_spin)


def histograms(record: object, instances: dict[str, Floats], title: str) -> Figure:
    from spinbp.cli.plots.panels import distributions

    return distributions(record, instances, title)


def density(answer: Density, title: str) -> Figure:
    from spinbp.cli.plots.panels import levels

    return levels(answer.levels.energy, answer.levels.log_count, title)


def explanation(model: Model, answer: Explanation) -> Figure:
    from spinbp.cli.plots.messages import figure

    kind = "sum-product" if answer.state is None else "max-sum"
    return figure(answer, printable(f"{model.name}: {kind}" if model.name else kind))


def ground_state(model: Model, answer: GroundState) -> Figure:
    from spinbp.cli.plots.spins import by_state

    return by_state(model, answer)


def marginals(model: Model, answer: Marginals) -> Figure:
    from spinbp.cli.plots.spins import by_marginals

    return by_marginals(model, answer)
