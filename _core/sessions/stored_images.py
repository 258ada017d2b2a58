"""The images in a session's records. They are told by their own first bytes, so no adapter needs to know of them."""

import base64
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..adapters import adapter_of
from ..containers.strings import leaves
from ..model.evidence import Cite
from ..model.stores import Session
from .stored_records import Records, SharedFiles, format_of, own_files

_TYPES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}
"""Raster types only: an SVG image is a document, which can hold scripts and links."""
_STARTS = ("iVBORw0KGg", "/9j/", "R0lGOD", "UklGR")
_PROBES = (*(start.encode() for start in _STARTS), rb"\/9j\/")
_ENCODED = re.compile(rf"(?:data:[\w/+.-]*;base64,)?(?={'|'.join(_STARTS)})")


class Image(NamedTuple):
    kind: str
    """Its media type."""
    data: bytes


def stored_images(session: Session) -> Iterator[tuple[Cite, list[Image]]]:
    """Each record that holds images as base64 strings, with those images. One that a record repeats is given once."""
    for copy in (session, *session.copies):
        records = Records(copy.store, lambda raw: any(probe in raw for probe in _PROBES))
        paths = own_files(copy, records.reader, SharedFiles()[copy.store])
        sources = [records.of_files(copy, (path for path in paths if format_of(path) != "other"))]
        sources += map(records.of_rows, adapter_of(copy.store.harness).rows(copy, records.reader))
        for stored in (stored for source in sources for stored in source):
            if images := _images_in(stored.value):
                yield stored.cite, images


def _images_in(value: Any) -> list[Image]:
    texts = (leaf.text for leaf in leaves(value, "", (), lambda _, text: _ENCODED.match(text), lambda _: False))
    return list(dict.fromkeys(filter(None, map(_decoded, texts))))


def _decoded(text: str) -> Image | None:
    try:
        data = base64.b64decode("".join(text.rpartition(";base64,")[2].split()), validate=True)
    except ValueError:
        return None
    return next((Image(name, data) for name, magic in _TYPES.items() if re.match(magic, data)), None)
