"""The stored bytes behind an event. The citation comes from the adapter, never from a request."""

import json
from typing import NamedTuple

from ...adapters import adapter_of
from ...base.media import without_media
from ...engines.verifying.stored import SessionFiles
from ...engines.verifying.withholding import to_withhold
from ...model.answer import Row
from ...model.evidence import sha256
from ...model.scope import Scope
from ...model.stores import Session

_SHOWN = 200_000
WITHHELD = {
    "redact": "This record holds something that is masked, so its raw bytes are not shown.",
    "keys": "This table can hold keys as well as sessions, so none of its rows is shown whole.",
    "changed": "The stored bytes no longer match this citation, or cannot be read. Open the session again.",
    "binary": "This record is binary. The event shows the text that was read from it.",
}


class Raw(NamedTuple):
    withheld: str | None = None
    text: str = ""
    indented: str | None = None
    """The same, laid out, if it is JSON."""
    shortened: bool = False


def raw_record(session: Session, cite: Row, scope: Scope) -> Raw:
    """Bytes are shown only if they still have the citation's hash."""
    if "table" in cite and adapter_of(session.store.harness).tables.get(
        cite["table"]
    ):  # the table holds more than sessions
        return Raw(WITHHELD["keys"])
    found = (data for _, data, _ in SessionFiles(session).at(cite))
    data = next((data for data in found if sha256(data) == cite["sha256"]), None)
    if data is None:
        return Raw(WITHHELD["changed"])
    if to_withhold(session, [data], scope):
        return Raw(WITHHELD["redact"])
    whole = data.decode("utf-8", "backslashreplace")
    if "table" in cite and whole.encode() != data:
        return Raw(WITHHELD["binary"])
    text = without_media(whole)[:_SHOWN]
    return Raw(None, text, _indented(text), text != whole)


def _indented(text: str) -> str | None:
    try:
        value = json.loads(text)
        return json.dumps(value, indent=2, ensure_ascii=False) if isinstance(value, dict | list) else None
    except (ValueError, RecursionError):
        return None
