"""workspace.yaml: a flat mapping of strings, which is all of YAML that is read here."""

import json
import re
import textwrap

from ...containers.reader import Reader

_FIELD = re.compile(r"^(\w+):[ \t]*(.*(?:\n(?:[ \t].*)?$)*)", re.MULTILINE)


def read(path: str, reader: Reader) -> dict[str, str]:
    found = reader.blob(path)
    text = found[0].decode("utf-8", "replace").replace("\r\n", "\n") if found else ""
    return {key: value for key, raw in _FIELD.findall(text) if (value := _scalar(raw.strip()))}


def _scalar(raw: str) -> str:
    first, _, rest = raw.partition("\n")
    if re.fullmatch(r"[|>][\d+-]*", first):
        return textwrap.dedent(rest) if first[0] == "|" else " ".join(rest.split())
    folded = re.sub(r"\s*\n\s*", " ", raw)
    if len(folded) > 1 and folded[0] == folded[-1] == "'":
        return folded[1:-1].replace("''", "'")
    if len(folded) > 1 and folded[0] == folded[-1] == '"':
        try:
            return str(json.loads(re.sub(r"\\(?:U([0-9A-F]{8})|.)", _wide_escape, folded), strict=False))
        except ValueError:
            return folded[1:-1]
    return "" if folded in ("null", "~") else folded


def _wide_escape(match: re.Match[str]) -> str:
    return chr(int(match[1], 16)) if match[1] else match[0]
