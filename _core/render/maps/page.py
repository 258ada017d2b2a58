"""The map as one self-contained HTML file."""

import os
from collections.abc import Iterator

from ...base.errors import Refusal
from ...base.text import count
from ...base.times import zone
from ...engines.output_files import refuse_inside_stores, write_file
from ...model.answer import Answer
from ...model.scope import Scope
from ...questions.execution_map import caveats
from ...questions.redaction import for_sharing, hides_secrets
from ...sessions.discovery import Discovery
from .. import pages
from ..coverage import describe
from . import wording
from .layout import Layout


def target(out: str, scope: Scope, replace: bool) -> str:
    """The file to write, checked before any session is read."""
    path = os.path.abspath(os.path.expanduser(out))
    if not os.path.basename(out) or os.path.isdir(path):
        raise Refusal(f"--out takes a file's name, such as {os.path.join(out, 'map.html')}")
    refuse_inside_stores(path, Discovery(scope).stores)
    if os.path.lexists(path) and not replace:
        raise Refusal(f"{path} exists; choose another --out, or replace it with --force")
    pages.environment()
    return path


def write(answer: Answer, path: str, replace: bool) -> Answer:
    """Write the page, unless there is no session to put on it. The answer gains `written`."""
    if answer.results:
        write_file(path, html(answer).encode("utf-8", "backslashreplace"), replace=replace)
    return answer._replace(extra={**answer.extra, "written": [path] if answer.results else []})


def written(answer: Answer) -> Iterator[str]:
    for path in answer.extra["written"]:
        yield f"Wrote a map of {count(answer.total, 'session')}. {masking(answer)}"
        yield path


def masking(answer: Answer) -> str:
    if not hides_secrets(answer):
        return "Secrets are NOT masked."
    kinds = ", ".join(f"{number} {kind}" for kind, number in sorted(answer.extra["redacted"].items()))
    found = f"Masked: {kinds}." if kinds else "Masking is on, and nothing looked like a secret."
    return f"{found} It quotes the conversation, so read it before you share it."


def html(answer: Answer) -> str:
    answer = for_sharing(answer)
    layout = Layout(answer.results)
    return pages.render(
        "map/page.html.j2",
        layout=layout,
        data={"details": layout.details, "rulers": layout.rulers, "seconds": layout.scale.seconds},
        align=answer.extra["align"],
        zone=zone(),
        masking=masking(answer),
        masked=hides_secrets(answer),
        caveats=caveats,
        wording=wording,
        complete=answer.coverage.complete,
        coverage=list(describe(answer.coverage)),
    )
