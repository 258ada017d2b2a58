"""workspace.yaml: a flat mapping of strings, which is all of YAML that is read here."""

import json
import re
import textwrap

from ..kit.thread import Thread

NAME = "workspace.yaml"
_FIELD = r"(?m)^(\w+):[ \t]*(.*(?:\n(?:[ \t].*)?$)*)"


def read(thread: Thread, path: str) -> None:
    if found := thread.context.blob(path, required=False):
        text = found[0].decode("utf-8-sig", "replace").replace("\r\n", "\n")
        fields = {key: value for key, raw in re.findall(_FIELD, text) if (value := _scalar(raw.strip()))}
        thread.cite = found[1]
        thread.describe(cwd=fields.get("cwd"), branch=fields.get("branch"))
        thread.title(fields.get("name") or fields.get("summary"))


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
