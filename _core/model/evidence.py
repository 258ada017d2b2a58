"""Citations, and the warnings that say what could not be cited."""

from typing import Any, Literal, NamedTuple, get_args

StandingCode = Literal[
    "unreadable",  # a file or a folder cannot be opened
    "damaged",  # bytes that are no whole record
    "tail",  # the last record is cut off
    "limit",  # something is past a limit of size
    "encoding",  # a side file is not UTF-8
    "no_messages",  # a transcript holds nothing in a known format
    "clipped",  # the harness stored only part of a reply, a call or a result
    "clipped_prompt",  # or of a prompt
    "link",  # a link to something that is not there, as on a disk that is not attached
    "unknown_file",  # a file that no adapter reads cannot be scanned
    "unsupported",  # a store of an agent that cannot be read
]
"""Gaps that are the same on every run, and that a user can therefore accept."""
Code = StandingCode | Literal["unknown_type", "diverged", "index", "adapter", "memory", "changed", "stopped", "note"]
STANDING_CODES: tuple[str, ...] = get_args(StandingCode)
_PASSING_CODES = ("unreadable", "link", "adapter", "memory", "changed")


def sha256(data: bytes) -> str:
    import hashlib  # loading OpenSSL is a visible part of a warm listing, which hashes nothing

    return hashlib.sha256(data).hexdigest()


class Cite:
    """A range of bytes in a file (in the decompressed stream, for zstd). Hashed only if someone asks."""

    __slots__ = ("_digest", "_raw", "length", "line", "offset", "path")

    def __init__(self, path: str, line: int, offset: int, raw: bytes) -> None:
        self.path = path
        self.line = line
        self.offset = offset
        self.length = len(raw)
        self._raw = raw
        self._digest = ""

    @property
    def raw(self) -> bytes:
        """The cited bytes. They are let go of once they have been hashed."""
        return self._raw

    @property
    def sha256(self) -> str:
        if not self._digest:
            self._digest, self._raw = sha256(self._raw), b""
        return self._digest

    def as_json(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "line": self.line,
            "offset": self.offset,
            "length": self.length,
            "sha256": self.sha256,
        }


class RowCite(Cite):
    """One column of one database row. The hash is of the stored value: a blob's bytes, or text as UTF-8."""

    __slots__ = ("column", "key", "key_column", "table")

    def __init__(self, path: str, table: str, key_column: str, key: Any, column: str, raw: bytes) -> None:
        super().__init__(path, 0, 0, raw)
        self.table = table
        self.key_column = key_column
        self.key = key
        self.column = column

    def as_json(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "table": self.table,
            "key": self.key,
            "key_column": self.key_column,
            "column": self.column,
            "sha256": self.sha256,
        }


class Record(NamedTuple):
    """One stored JSON object and where it came from."""

    data: dict[str, Any]
    cite: Cite


class Problem(NamedTuple):
    """A located warning. A gap is something left unread, so an empty answer beside it does not show absence."""

    path: str
    problem: str
    line: int | None = None
    offset: int | None = None
    length: int | None = None
    gap: bool = True
    code: Code = "unreadable"

    @property
    def may_pass(self) -> bool:
        """Whether it belongs to this run and not to the stored bytes, so that it must not be cached or indexed."""
        return self.code in _PASSING_CODES or self.code == "tail" and not self.gap

    def as_json(self) -> dict[str, Any]:
        return self._asdict()
