"""Which stored records must not be passed on. A record's bytes cannot be masked, since a citation hashes them."""

import contextlib
import json
from collections.abc import Sequence

from ...base.secrets import hide, spans
from ...model.scope import Scope
from ...model.stores import Session
from ...sessions.masking import known_values
from .stored import texts_in


def to_withhold(session: Session, records: Sequence[bytes], scope: Scope) -> dict[bytes, str]:
    """The records that hold a likely secret or a text given with --mask, each with the reason."""
    texts = {record: _texts(record) for record in records}
    known = known_values(session, (text for own in texts.values() for text in own)) if scope.redact else {}
    reasons = {}
    for record, own in texts.items():
        kinds = sorted({span.kind for text in own for span in spans(text, known)}) if scope.redact else []
        if kinds:
            reasons[record] = f"it holds a likely secret ({', '.join(kinds)})"
        elif scope.masks and any(hide(text, scope.masks) != text for text in own):
            reasons[record] = "it holds a text given with --mask"
    return reasons


def _texts(record: bytes) -> list[str]:
    """A file backup can be UTF-16, and some stores keep JSON in hexadecimal."""
    text = record.decode(json.detect_encoding(record), "replace")
    with contextlib.suppress(ValueError):
        text = bytes.fromhex(text).decode()
    return texts_in(text.encode("utf-8", "replace"))
