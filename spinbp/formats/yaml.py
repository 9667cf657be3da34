"""YAML, read from the parser's events so that every scalar stays the text that was written."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import yaml

from spinbp.errors import InputError, TooLargeError
from spinbp.formats.documents.commas import check_commas
from spinbp.formats.documents.keys import model_of
from spinbp.formats.documents.tree import TOO_DEEP, KeyPathError
from spinbp.formats.settings import FileSettings
from spinbp.formats.signatures import is_own_yaml
from spinbp.formats.source import line_at, shown
from spinbp.formats.text.texts import is_number
from spinbp.limits import MAX_ALIASED_VALUES, MAX_NESTING
from spinbp.model import Model

_Parser: Any = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader
_STARTS = (yaml.SequenceStartEvent, yaml.MappingStartEvent)
_ENDS = (yaml.SequenceEndEvent, yaml.MappingEndEvent)
_END_LINE = rb"\n# end[ \t]*(?:\n|\Z)"
_HELD_ONCE = ("weights", "energies")
"""A table that an alias repeats under these keys is not copied, so it does not count towards the limit on aliases."""


def read(text: bytes, settings: FileSettings) -> Model:
    if is_own_yaml(text) and not re.search(_END_LINE, text):
        raise InputError(
            f"line {line_at(text, len(text) - 1)}: the closing '# end' line is missing, so the file was cut short; "
            "copy it again, or add that line if it is whole"
        )
    return interpreted(text, lambda tree: model_of(tree, settings))


def interpreted[T](text: bytes, interpret: Callable[[Any], T]) -> T:
    """Apply `interpret` to the file's lists, dicts and strings, and give its errors their line."""
    try:
        tree = _tree(text)
        check_commas(text)
        return interpret(tree)
    except KeyPathError as error:
        raise InputError(f"line {_line_of(text, error.path)}: {error}") from None
    except yaml.MarkedYAMLError as error:
        raise InputError(_syntax_message(error, text)) from None
    except yaml.reader.ReaderError as error:
        raise InputError(f"line {line_at(text, error.position)}: YAML forbids a character here; remove it") from None
    except UnicodeError:
        raise InputError("an escape stands for no character; remove it") from None


def _events(text: bytes) -> Iterator[Any]:
    return iter(_Parser(text).get_event, None)


def _tree(text: bytes) -> Any:
    """Mappings gather keys and values in one list, and become dicts as they close. An alias shares its object."""
    items: list[Any] = []
    open_nodes: list[tuple[list[Any], Any]] = []
    anchors: dict[str, Any] = {}
    sizes: dict[int, int] = {}
    aliased = 0
    for event in _events(text):
        kind = type(event)
        if kind is yaml.ScalarEvent:
            items.append(event.value)
            if event.anchor:
                anchors[event.anchor] = event.value
        elif kind is yaml.SequenceStartEvent or kind is yaml.MappingStartEvent:
            open_nodes.append((items, event))
            items = []
            if len(open_nodes) > MAX_NESTING:
                raise TooLargeError(f"{_place(event)}: {TOO_DEEP}")
        elif kind is yaml.SequenceEndEvent or kind is yaml.MappingEndEvent:
            outer, start = open_nodes.pop()
            outer.append(items if kind is yaml.SequenceEndEvent else _mapping(items, start, text))
            if start.anchor:
                anchors[start.anchor] = outer[-1]
            items = outer
        elif kind is yaml.AliasEvent:
            if event.anchor not in anchors:
                raise InputError(f"{_place(event)}: no anchor {shown(event.anchor)} ends above; quote a text with *")
            is_value = len(items) % 2 and open_nodes and type(open_nodes[-1][1]) is yaml.MappingStartEvent
            is_table = is_value and items[-1] in _HELD_ONCE
            items.append(anchors[event.anchor])
            size = _size(items[-1], sizes)
            if (aliased := aliased + (0 if is_table else size)) > MAX_ALIASED_VALUES:
                raise TooLargeError(
                    f"{_place(event)}: aliases stand for more than the limit of {MAX_ALIASED_VALUES} values; use .npz"
                )
        elif kind is yaml.DocumentEndEvent:
            items = [item for item in items if item != ""]
            if len(items) > 1:
                raise InputError(f"{_place(event)}: a second document ends here; keep one model in a file")
    return items[0] if items else None


def _size(node: Any, sizes: dict[int, int]) -> int:
    """The number of values in `node`, counting a long text as several."""
    if isinstance(node, str):
        return 1 + len(node) // 32
    if id(node) not in sizes:
        children = node if isinstance(node, list) else [*node, *(node[key] for key in node if key not in _HELD_ONCE)]
        sizes[id(node)] = 1 + sum(_size(child, sizes) for child in children)
    return sizes[id(node)]


def _mapping(items: list[Any], start: Any, text: bytes) -> dict[str, Any]:
    if start.flow_style and "" in items:
        items = _with_distributions_whole(items)
    keys = items[::2]
    try:
        mapping = dict(zip(keys, items[1::2], strict=True))
    except TypeError:
        raise InputError(
            f"{_place(start)}: a key is a list or a mapping; write a label, in quotes if need be"
        ) from None
    if len(mapping) < len(keys):
        raise _repeated_key(text, start.start_mark.index)
    return _merged(mapping) if "<<" in mapping else mapping


def _merged(mapping: dict[str, Any]) -> dict[str, Any]:
    """`<<` brings in the keys of a mapping or of a list of them. Own keys win, and then the earlier ones."""
    sources = mapping["<<"] if isinstance(mapping["<<"], list) else [mapping["<<"]]
    if not sources or not all(isinstance(source, dict) for source in sources):
        return mapping
    del mapping["<<"]
    merged: dict[str, Any] = {}
    for source in sources:
        merged |= {key: value for key, value in source.items() if key not in merged}
    return merged | mapping


def _with_distributions_whole(items: list[Any]) -> list[Any]:
    """Between braces, YAML cuts `normal:0,1` at the comma, and takes the 1 for a key without a value."""
    whole: list[Any] = []
    for key, value in zip(items[::2], items[1::2], strict=True):
        is_tail = whole and value == "" and isinstance(key, str) and is_number(key)
        if is_tail and isinstance(whole[-1], str) and re.fullmatch(r"(?i)(normal|uniform):[^,]+", whole[-1]):
            whole[-1] += f",{key}"
        else:
            whole += key, value
    return whole


def _children(events: Iterator[Any]) -> Iterator[Any]:
    """The first event of each child of the node just opened. `events` stands right after the one yielded."""
    depth = 0
    for event in events:
        if not depth and isinstance(event, _ENDS):
            return
        if not depth:
            yield event
        depth += isinstance(event, _STARTS) - isinstance(event, _ENDS)


def _repeated_key(text: bytes, index: int) -> InputError:
    events = _events(text)
    start = next(event for event in events if (type(event), event.start_mark.index) == (yaml.MappingStartEvent, index))
    seen: dict[str, Any] = {}
    for key in list(_children(events))[::2]:
        if isinstance(key, yaml.ScalarEvent) and (first := seen.setdefault(key.value, key)) is not key:
            return InputError(f"{_place(key)}: the key {shown(key.value)} repeats that on {_place(first)}; keep one")
    return InputError(f"{_place(start)}: a key of this mapping is repeated; keep one")


def _line_of(text: bytes, path: tuple[str | int, ...]) -> int:
    """The line of the node at `path`, or of the last one found on the way."""
    events = _events(text)
    node: Any = next(event for event in events if isinstance(event, yaml.NodeEvent))
    marked = node
    for step in path:
        if not isinstance(node, _STARTS):
            break
        is_mapping = isinstance(node, yaml.MappingStartEvent)
        for index, child in enumerate(_children(events)):
            if (index % 2 == 0 and getattr(child, "value", None) == step) if is_mapping else index == step:
                marked, node = child, next(events) if is_mapping else child
                break
        else:
            break
    return int(marked.start_mark.line + 1)


def _place(event: Any) -> str:
    return f"line {event.start_mark.line + 1}"


def _syntax_message(error: yaml.MarkedYAMLError, text: bytes) -> str:
    line = error.problem_mark.line if error.problem_mark else 0
    if "nesting" in str(error.problem):  # the parser's own limit, met while it looks ahead
        return f"line {line + 1}: {TOO_DEEP}"
    opened = error.context_mark
    context = f" {error.context} from line {opened.line + 1}" if opened and opened.line != line else ""
    has_tab = any(row.lstrip(b" ").startswith(b"\t") for row in text.split(b"\n", line + 1)[line : line + 1])
    remedy = "indent with spaces, not tabs" if has_tab else "check the brackets, quotes and indentation"
    return f"line {line + 1}: this is not valid YAML ({error.problem}{context}); {remedy}"
