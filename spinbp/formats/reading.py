"""Loading a model: recognise the format, and hand over to its module, which is imported only then."""

from importlib import import_module
from typing import BinaryIO

from spinbp.errors import InputError
from spinbp.formats.catalog import FORMATS, READ, check_format, format_by_magic, format_by_signature, format_by_suffix
from spinbp.formats.foreign import refuse_foreign_binary, refuse_foreign_text
from spinbp.formats.settings import FileSettings, OffDiagonal, Repeats, counts_once
from spinbp.formats.signatures import format_by_syntax, opens_with_row
from spinbp.formats.source import Source, name_of, opened, opening_of, text_of
from spinbp.model import Convention, Model

_MAY_COUNT_TWICE = ("edges", "matrix", "mtx", "npy")


def load(
    source: Source,
    *,
    format: str | None = None,
    convention: Convention | None = None,
    potts: int | None = None,
    many_body: bool = False,
    repeats: Repeats | None = None,
    off_diagonal: OffDiagonal | None = None,
    offset: float | None = None,
    negate: bool = False,
) -> Model:
    """Read a model from a path or a binary stream, compressed or not.

    The format is recognised from the content or the extension, except for a bare matrix. The options up to
    `off_diagonal` say what the file leaves open; one that contradicts the file is an error. Then `offset` is added to
    H, and `negate` multiplies H by -1.
    """
    check_format(format, READ)
    asked = FileSettings.asked(
        convention=convention, potts=potts, repeats=repeats, off_diagonal=off_diagonal, offset=offset
    )
    settings = asked._replace(
        many_body=many_body, offset=None, is_offset_given=offset is not None, is_format_given=format is not None
    )
    with opened(source) as stream:
        format, content = _recognised(stream, name_of(source), format)
        if settings.off_diagonal == "twice" and format not in _MAY_COUNT_TWICE:
            raise counts_once(f"the format {format}")
        model: Model = import_module(f"{__package__}.{FORMATS[format].reader}").read(content, settings)
        if settings.convention not in (None, model.convention):
            raise InputError(f"the file fixes its own signs, {model.hamiltonian}; drop --convention")
        if settings.potts and settings.potts not in map(len, model.alphabets):
            raise InputError("the file fixes its own states; drop --potts")
        if asked.offset or negate:
            from spinbp.model.conventions import negated, with_offset

            model = with_offset(model, asked.offset or 0.0)
            model = negated(model) if negate else model
        return model


def _recognised(stream: BinaryIO, name: str, format: str | None) -> tuple[str, BinaryIO | bytes]:
    """The format, and what its reader takes. Binary data has only one reading, whatever `format` says."""
    opening = opening_of(stream)
    refuse_foreign_binary(opening)
    format = format_by_magic(opening) or format
    if format and FORMATS[format].magic:
        return format, stream
    text = text_of(stream)
    if not format and not opens_with_row(text) and not (format := format_by_signature(text, name)):
        refuse_foreign_text(text)
    format = format or format_by_suffix(name) or format_by_syntax(text)
    return format, stream if FORMATS[format].magic else text
