"""How text lies in a file: its encoding, byte order mark and line ends, which tools drop when they record it."""

import re
from typing import NamedTuple

BOM = "\ufeff"
LOST = "\ufffd"
"""What stands in a record for bytes that were not text."""


class Form(NamedTuple):
    encoding: str = "utf-8"
    bom: bool = False
    crlf: bool = False

    @classmethod
    def of(cls, data: bytes) -> "Form":
        text = decode(data)
        return cls(_encoding(data), text.startswith(BOM), text.count("\r\n") * 2 > text.count("\n"))

    def showing(self, text: str) -> "Form":
        """This form, with the mark or line ends that a recorded text did keep."""
        shown = Form.of(encode(text))
        return self._replace(bom=self.bom or shown.bom, crlf=self.crlf or shown.crlf)

    def dress(self, text: str) -> bytes:
        """Recorded text as a file of this form would hold it. Line ends and a mark that were recorded stay."""
        if self.crlf and "\r\n" not in text:
            text = text.replace("\n", "\r\n")
        return encode(BOM + text if self.bom and not text.startswith(BOM) else text, self.encoding)


def _encoding(data: bytes) -> str:
    return {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}.get(data[:2], "utf-8")


def decode(data: bytes) -> str:
    return data.decode(_encoding(data), "replace")


def encode(text: str, encoding: str = "utf-8") -> bytes:
    """No file can hold a lone surrogate; tools write U+FFFD for one."""
    try:
        return text.encode(encoding)
    except UnicodeEncodeError:
        return re.sub("[\ud800-\udfff]", LOST, text).encode(encoding)


def plain(content: str | bytes) -> str:
    """The text without its form: equal for a file and a tool's record of it."""
    text = decode(content if isinstance(content, bytes) else encode(content))
    return text.removeprefix(BOM).replace("\r\n", "\n")
