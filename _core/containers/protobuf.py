"""Reading the protobuf wire format without a schema.

The wire does not say whether a length-delimited field is text, bytes or a nested message, so the caller does, by the
getter that it picks. A path of field numbers leads through nested messages: `text(19, 2)` is field 2 inside field 19.
"""

from __future__ import annotations

from collections.abc import Iterator

_VARINT, _DELIMITED = 0, 2
_FIXED_WIDTHS = {1: 8, 5: 4}
_LAST_FIELD = (1 << 29) - 1
_MAX_DEPTH = 32
_CONTROLS = frozenset(map(chr, range(32))) - frozenset("\t\n\r\x1b")


class Message:
    """One message's fields. Nothing raises: what precedes damage is kept, and `whole` is then false.

    Of a field that occurs several times the getters for one value give the last, as protobuf does.
    """

    __slots__ = ("fields", "whole")

    def __init__(self, raw: bytes = b"") -> None:
        self.fields: list[tuple[int, int | bytes]] = []
        """Each field's number and value, in stored order. Varints and fixed-width values are unsigned integers."""
        self.whole = True
        try:
            for field in _fields(raw):
                self.fields.append(field)
        except ValueError:
            self.whole = False

    def values(self, *path: int) -> list[int | bytes]:
        """Every value at the path, through every occurrence of the messages on the way."""
        parents = self.messages(*path[:-1]) if len(path) > 1 else [self]
        return [value for parent in parents for number, value in parent.fields if number == path[-1]]

    def blobs(self, *path: int) -> list[bytes]:
        return [value for value in self.values(*path) if isinstance(value, bytes)]

    def messages(self, *path: int) -> list[Message]:
        return [Message(raw) for raw in self.blobs(*path)]

    def message(self, *path: int) -> Message:
        """An empty message where there is none."""
        return Message(b"".join(self.blobs(*path)[-1:]))

    def text(self, *path: int) -> str:
        """An empty string where there is none."""
        return b"".join(self.blobs(*path)[-1:]).decode("utf-8", "replace")

    def integer(self, *path: int) -> int | None:
        """None where there is none. Writers leave out a field that is zero."""
        return next((value for value in reversed(self.values(*path)) if isinstance(value, int)), None)


def strings(raw: bytes, depth: int = 0) -> Iterator[str]:
    """Every field that reads as text, at any depth and in stored order, for messages whose fields are not known."""
    for _, value in Message(raw).fields:
        if isinstance(value, bytes) and value:
            text = _as_text(value)
            # A nested message that is all text passes for text too, and field 1's tag is a line feed.
            nested = depth < _MAX_DEPTH and (text is None or text[0] == "\n") and Message(value).whole
            inner = list(strings(value, depth + 1)) if nested else []
            yield from inner or ([text] if text else [])


def _as_text(raw: bytes) -> str | None:
    try:
        text = raw.decode()
    except UnicodeDecodeError:
        return None
    return text if _CONTROLS.isdisjoint(text) or not Message(raw).whole and "\0" not in text else None


def _fields(raw: bytes) -> Iterator[tuple[int, int | bytes]]:
    at = 0
    while at < len(raw):
        tag, at = _varint(raw, at)
        number, wire = tag >> 3, tag & 7
        if not 0 < number <= _LAST_FIELD:
            raise ValueError("not a field number")
        if wire == _VARINT:
            value, at = _varint(raw, at)
            yield number, value
            continue
        if wire == _DELIMITED:
            length, at = _varint(raw, at)
        elif wire in _FIXED_WIDTHS:
            length = _FIXED_WIDTHS[wire]
        else:
            raise ValueError("a group, or not a wire type")
        body, at = raw[at : at + length], at + length
        if len(body) < length:
            raise ValueError("cut short")
        yield number, body if wire == _DELIMITED else int.from_bytes(body, "little")


def _varint(raw: bytes, at: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(raw[at : at + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, at + index + 1
    raise ValueError("an unfinished varint")
