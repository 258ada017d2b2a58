"""The stored records that saved results cite, to be passed on."""

from collections.abc import Sequence
from typing import NamedTuple

from ..model.answer import Row
from ..model.evidence import sha256
from ..model.scope import Scope
from ..model.stores import Session
from ..sessions.masking import mask_texts
from ..sessions.reading import Reading
from .verifying.stored import SessionFiles
from .verifying.withholding import to_withhold


class Records(NamedTuple):
    """By their hashes."""

    kept: dict[str, bytes]
    withheld: dict[str, str]
    """Why each is not passed on."""


def cited_records(session: Session, cites: Sequence[Row], scope: Scope) -> Records:
    """A record is withheld too if the text that is read from it holds a secret, as base64 in it can."""
    found, texts = _read(session, {cite["sha256"] for cite in cites})
    files = SessionFiles(session)
    for cite in cites:
        for _, raw, _ in files.at(cite) if cite["sha256"] not in found else ():
            if sha256(raw) == cite["sha256"]:
                found[cite["sha256"]] = raw
    reasons = to_withhold(session, list(found.values()), scope)
    withheld = {digest: reasons[raw] for digest, raw in found.items() if raw in reasons}
    if scope.redact:
        shown = mask_texts(session, [text for _, text in texts])
        for (digest, text), masked in zip(texts, shown, strict=True):
            if text != masked:
                withheld.setdefault(digest, "it holds a likely secret")
    return Records({digest: raw for digest, raw in found.items() if digest not in withheld}, withheld)


def _read(session: Session, wanted: set[str]) -> tuple[dict[str, bytes], list[tuple[str, str]]]:
    """The wanted records that give events, and the text of each such event."""
    found: dict[str, bytes] = {}
    texts = []
    for event in Reading(session):
        raw = event.cite.raw
        if (digest := event.cite.sha256) in wanted:
            texts.append((digest, event.text))
            if sha256(raw) == digest:
                found[digest] = raw
    return found, texts
