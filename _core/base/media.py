"""Images, sound and the like, told by their first bytes. An alphabet or a label alone never makes text into media."""

import re

from .bytescan import present

_MAGIC = (
    rb"(?s)\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|%PDF-\d|RIFF....(?:WEBP|WAVE|AVI )|OggS\0|fLaC\0|ID3[\x02-\x04]\0|"
    rb"\0\0\0.ftyp|\x1a\x45\xdf\xa3|II\*\0|MM\0\*|BM....\0\0\0\0|\0\0\x01\0.\0|wOF[F2]\0"
)
_STARTS = (";base64,", "iVBORw0KGg", "/9j/", "R0lGOD", "JVBERi0", "UklGR", "T2dnUw", "SUQz")
"""How the data of a data: URI starts, and how PNG, JPEG, GIF, PDF, RIFF, Ogg and MP3 start in base64."""
_RAW_STARTS = [start.encode() for start in _STARTS]
_SHORTEST = 40
_ENCODED = (
    rf"(?:data:[\w/+.-]+;base64,|(?<![A-Za-z0-9+/])(?:{'|'.join(_STARTS[1:])}))[A-Za-z0-9+/]{{{_SHORTEST},}}={{0,2}}"
)


def is_media(start: bytes) -> bool:
    return re.match(_MAGIC, start) is not None


def without_media(text: str) -> str:
    """The text with an ellipsis in place of each image or sound that it holds in base64."""
    if len(text) > _SHORTEST and present(text.encode("utf-8", "replace"), _RAW_STARTS):
        return re.sub(_ENCODED, "…", text)
    return text
