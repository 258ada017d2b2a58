"""The part of a JSON document that its next state does not hold."""

import json
from typing import Any

SUFFIX = ".superseded.json"


def residue(earlier: bytes, later: bytes) -> bytes | None:
    """None if either is not one JSON document."""
    try:
        return json.dumps(_without(json.loads(earlier), json.loads(later))).encode()
    except (ValueError, RecursionError):
        return None


def _without(earlier: Any, later: Any) -> Any:
    """Members that were changed or removed, and in place of a list the items that went, by their positions."""
    if isinstance(earlier, dict) and isinstance(later, dict):
        changed = (key for key, value in earlier.items() if key not in later or later[key] != value)
        return {key: _without(earlier[key], later.get(key)) for key in changed}
    if isinstance(earlier, list) and isinstance(later, list):
        present = set(map(json.dumps, later))
        return {str(at): item for at, item in enumerate(earlier) if json.dumps(item) not in present}
    return earlier
