"""Reading a saved result. It may have been edited, or saved again by a shell or an editor."""

import json
import sys
from typing import Any

from ...base.errors import Refusal, reason
from ...model.answer import SCHEMA, Row
from ..recovery import manifest as recovery
from .claims import Claim, claims
from .spending import usage_claims


def load(path: str, wanted: str) -> Any:
    """`wanted` says what to give in place of a file that will not do."""
    try:
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as stream:
            return parse(stream.read(), path, wanted)
    except OSError as error:
        raise Refusal(f"cannot read {path}: {reason(error)}; {wanted}") from None


def parse(content: bytes, name: str, wanted: str) -> Any:
    """The json module reads UTF-8, UTF-16 and UTF-32, with or without a byte order mark."""
    try:
        saved = json.loads(content, object_pairs_hook=_without_repeats)
        checkable = bool(every_claim(saved))
    except UnicodeDecodeError:
        raise Refusal(f"{name} is in an encoding other than UTF-8 or UTF-16; save it again as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{name} is not one well-formed JSON document ({error}); {wanted}") from None
    if isinstance(saved, dict) and saved.get("schema", SCHEMA) != SCHEMA:
        raise Refusal(f"{name} is a result of a version not known here; use the release that wrote it")
    lists_files = isinstance(saved, dict) and saved.get("format") == recovery.FORMAT and saved.get("files")
    if not checkable and not lists_files:
        advice = "save an answer that has results with a cite, or usage --by session"
        raise Refusal(f"{name} holds no citation, so nothing was verified; {advice}")
    return saved


def every_claim(saved: Any) -> list[Claim]:
    return [*claims(saved), *usage_claims(saved)]


def _without_repeats(pairs: list[tuple[str, Any]]) -> Row:
    """With a key given twice, a person could read one value while the other is checked."""
    if len(members := dict(pairs)) != len(pairs):
        raise ValueError("a key is given twice")
    return members
