"""gzip, xz and bz2: known by their first bytes when read, and by the file's name when written."""

import io
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib import import_module
from typing import BinaryIO, cast

from spinbp.errors import InputError

# The name of each module of the standard library, with the bytes that open its data. "BZh" alone could be a label.
_MAGIC = {
    "gzip": (b"\x1f\x8b",),
    "lzma": (b"\xfd7zXZ\0",),
    "bz2": tuple(b"BZh%d%b" % (level, block) for level in range(1, 10) for block in (b"1AY&SY", b"\x17rE8P\x90")),
}
_MODULE_BY_SUFFIX = {"gz": "gzip", "xz": "lzma", "bz2": "bz2"}


def without_compression_suffix(name: str) -> str:
    stem, dot, suffix = name.rpartition(".")
    return stem if dot and suffix.lower() in _MODULE_BY_SUFFIX else name


def is_compressed(opening: bytes) -> bool:
    return any(map(opening.startswith, _MAGIC.values()))


@contextmanager
def unpacking(stream: BinaryIO) -> Iterator[io.BufferedReader]:
    """Yield the content of `stream`, unpacked as it is read if it is compressed. `stream` stays open."""
    buffered: io.BufferedReader = io.BufferedReader(cast(io.RawIOBase, stream))
    try:
        module = next((module for module, magic in _MAGIC.items() if buffered.peek().startswith(magic)), None)
        if module is None:
            yield buffered
        else:
            with _reporting_damage(), import_module(module).open(buffered) as content:
                yield io.BufferedReader(content)
    finally:
        if not buffered.closed:
            buffered.detach()


def packing(stream: BinaryIO, name: str) -> AbstractContextManager[BinaryIO]:
    """What is written goes to `stream`, compressed if `name` asks for that, at the fastest level."""
    module = _MODULE_BY_SUFFIX.get(name.lower().rpartition(".")[2]) if "." in name else None
    if module is None:
        return nullcontext(stream)
    library = import_module(module)
    if module == "gzip":  # with no name and no time, so that equal models give equal files
        return cast(BinaryIO, library.GzipFile("", "wb", compresslevel=1, fileobj=stream, mtime=0))
    return cast(BinaryIO, library.open(stream, "wb", **{"preset" if module == "lzma" else "compresslevel": 1}))


@contextmanager
def _reporting_damage() -> Iterator[None]:
    import lzma
    import zlib

    try:
        yield
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        if getattr(error, "errno", None):  # a fault of the disk; gzip and bz2 raise OSError with no number
            raise
        raise InputError("the compressed data is damaged or cut short; copy the file again") from error
