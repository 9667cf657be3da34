"""How a file's numbers are to be read, from options and from what the file states."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, get_args

from spinbp.arrays import Floats, Ints, Names
from spinbp.errors import InputError
from spinbp.formats.source import shown
from spinbp.formats.text.texts import is_number
from spinbp.labels import canonical
from spinbp.limits import MAX_MAGNITUDE, MAX_STATES
from spinbp.model import Convention, Model
from spinbp.model.factors import BINARY, ISING, Equal, Group, Product

Repeats = Literal["sum", "once"]
OffDiagonal = Literal["once", "twice"]

VARTYPES = {"SPIN": "plus", "BINARY": "qubo"}

_CHOICES = {
    "convention": get_args(Convention),
    "repeats": get_args(Repeats),
    "off_diagonal": get_args(OffDiagonal),
    "order": ("rows",),
}


class FileSettings(NamedTuple):
    """None stands for a setting that nobody gave.

    offset           the file's own; `load` adds the one that was asked for
    own_format       set in a file that has a `# spinbp` line
    """

    convention: Convention | None = None
    potts: int | None = None
    repeats: Repeats | None = None
    many_body: bool = False
    offset: float | None = None
    order: Literal["rows"] | None = None
    name: str | None = None
    own_format: str | None = None
    off_diagonal: OffDiagonal | None = None
    is_format_given: bool = False
    is_offset_given: bool = False

    @classmethod
    def asked(cls, **options: object) -> FileSettings:
        """The checked settings of the options that are not None."""
        settings = cls()
        for key, value in options.items():
            settings = settings if value is None else settings.stating(key, value)
        return settings

    @classmethod
    def of(cls, model: Model) -> FileSettings:
        """The settings under which the couplings of `model` are written."""
        potts = next((group.q for group in model.groups if isinstance(group, Equal)), None)
        if not model.n_factors and model.convention != "qubo" and model.alphabets[0][:2] == BINARY:
            potts = len(model.alphabets[0])
        convention = None if model.convention == "minus" else model.convention
        return cls(convention, potts, offset=float(model.offset) or None, name=model.name)

    @property
    def alphabet(self) -> tuple[int, ...]:
        return tuple(range(self.potts)) if self.potts else BINARY if self.convention == "qubo" else ISING

    def signed(self, values: Floats) -> Floats:
        """Turn values as written into values as a Model holds them, or back."""
        return values if self.convention in (None, "minus") else 0.0 - values

    def group(self, scopes: Ints, values: Floats, positions: Ints | None = None) -> Product | Equal:
        if self.potts:
            return Equal(scopes, self.signed(values), self.potts, positions=positions)
        levels = BINARY if self.convention == "qubo" else ISING
        return Product(scopes, self.signed(values), levels, positions=positions)

    def model(self, labels: Names, groups: Sequence[Group]) -> Model:
        offset, convention = self.offset or 0.0, self.convention or "minus"
        return Model(
            labels, (self.alphabet,), tuple(groups), offset=offset, convention=convention, name=self.name, check=False
        )

    def fits(self, group: Group) -> bool:
        """Whether `group` can be written as couplings."""
        if isinstance(group, Equal):
            return group.q == self.potts and len(group.shape) > 1
        return isinstance(group, Product) and not self.potts and group.levels == self.alphabet

    def stating(self, key: str, value: object) -> FileSettings:
        """Add one setting, checked, that must agree with what is already set."""
        checked = _checked(key, value)
        if getattr(self, key) not in (None, checked):
            asked = getattr(self, key)
            rewriting = f", or save the model with --to-convention {asked}" if key == "convention" else ""
            raise InputError(f"the file has {key} {checked}, but {asked} was asked for; drop --{key}{rewriting}")
        settings = self._replace(**{key: checked})
        if settings.potts and settings.convention == "qubo":
            raise InputError("the qubo convention is for bits, not for Potts spins; drop one of the two")
        return settings


def counts_once(form: str) -> InputError:
    return InputError(f"in {form}, each pair counts once; drop --off-diagonal")


def _checked(key: str, value: object) -> Any:
    text = str(value) if isinstance(value, str | float) or hasattr(value, "__index__") else None
    if key in _CHOICES:
        if text is None or text.strip().lower() not in _CHOICES[key]:
            raise InputError(f"{key} must be {' or '.join(_CHOICES[key])}, not {shown(value)}")
        return text.strip().lower()
    if key == "potts":
        if not isinstance(q := canonical(text and text[:20]), int) or not 2 <= q <= MAX_STATES:
            raise InputError(f"potts must be a whole number from 2 to the limit of {MAX_STATES}, not {shown(value)}")
        return q
    if key == "offset":
        if text is None or "," in text or not is_number(text) or not abs(float(text)) <= MAX_MAGNITUDE:
            raise InputError(f"offset must be a number of at most {MAX_MAGNITUDE:g} in size, not {shown(value)}")
        return float(text)
    if text is None:
        raise InputError(f"name must be text, not {shown(value)}")
    return text.encode(errors="replace").decode()
