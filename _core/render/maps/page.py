"""The map as one self-contained HTML file."""

from collections.abc import Iterator

from ...base.text import count
from ...base.times import zone
from ...model.answer import Answer
from ...questions.execution_map import caveats
from ...questions.redaction import for_sharing, hides_secrets
from .. import pages
from ..coverage import describe
from . import wording
from .layout import Layout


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
