"""From a page's name to its HTML."""

import os
import traceback
from collections.abc import Callable
from functools import cache, partial
from http import HTTPStatus
from typing import NamedTuple

from ...base import paths
from ...base.errors import Refusal, reason
from ...base.text import brief
from ...base.times import zone
from ...model.evidence import Problem
from ...model.rows import WHERE
from ...model.scope import Scope
from ...questions.redaction import redacted_message
from ...render import pages
from ...sessions.catalog import Catalog
from ...sessions.endings import ENDINGS
from . import across, activity, charts, files, session, usage
from .hits import marked
from .language import reworded, translate
from .shelf import anchor
from .timelines import Timelines
from .visit import FILTERS, Download, Redirect, Shown, Visit, link

PAGES: dict[str, Callable[[Visit], Shown | Redirect | Download]] = {
    "": across.sessions,
    "search": across.hits,
    "triage": across.board,
    "activity": activity.happenings,
    "audit": activity.findings,
    "usage": usage.spending,
    "doctor": across.doctor,
    "files": files.listing,
    "file": files.versions,
    "session": session.events,
    "overview": session.overview,
    "prompts": session.prompts,
    "handoff": session.handing_off,
    "export": session.export,
    "record": session.record,
    "go": session.go,
}
_FORMS = {"": "sessions"} | {name: name for name in ("search", "triage", "activity", "audit", "files", "usage")}
"""The templates of the pages that have a form. A refusal is shown under the form, where it can be put right."""
_CHOICES = {
    "ending": ("unfinished", *ENDINGS), "where": WHERE, "by": usage.GROUPS, "sort": usage.COLUMNS,
    "measure": tuple(charts.MEASURES), "show": tuple(session.SHOWS), "view": files.VIEWS, **activity.CHOICES,
}  # fmt: skip
_STYLE, _SCRIPT = ("base.css", "panel/panel.css"), ("theme.js", "panel/panel.js")
_HELPERS = {
    "link": link, "anchor": anchor, "marked": marked, "brief": brief, "zone": zone, "base_name": paths.base_name,
    "Problem": Problem, "FILTERS": FILTERS, "CHOICES": _CHOICES,
}  # fmt: skip


class Reply(NamedTuple):
    status: HTTPStatus
    body: str
    location: str | None = None
    media: str = "text/html"
    save_as: str | None = None


@cache
def content_policy() -> str:
    inline = pages.policy(pages.asset(*_STYLE), pages.asset(*_SCRIPT))
    return f"{inline}; connect-src 'self'; form-action 'self'; frame-ancestors 'none'"


class Panel:
    def __init__(self, scope: Scope) -> None:
        """A wrong flag or a missing package is refused here, before anything listens."""
        pages.environment()
        pages.markdown_html("")
        catalog = Catalog(scope)
        self._scope = _settled(scope, catalog)
        self._harnesses = {store.harness.name for store in catalog.found.stores}
        self._timelines = Timelines()

    def reply(self, name: str, params: dict[str, str], language: str = "en", theme: str | None = None) -> Reply:
        visit = Visit(name, params, self._scope, self._timelines)
        render = partial(self._render, visit, language, theme)
        with self._timelines.foreground.working():
            try:
                if name not in PAGES:
                    return render(_problem("there is no such page; choose one above"), HTTPStatus.NOT_FOUND)
                if any("\0" in value for value in params.values()):
                    raise Refusal("the address holds a NUL character; remove it")
                shown = PAGES[name](visit)
                if isinstance(shown, Download):
                    return Reply(HTTPStatus.OK, shown.text, media=shown.media, save_as=shown.name)
                return Reply(HTTPStatus.SEE_OTHER, "", shown.address) if isinstance(shown, Redirect) else render(shown)
            except Refusal as refusal:
                return render(_problem(str(refusal), _FORMS.get(name, "problem")), HTTPStatus.BAD_REQUEST)
            except Exception as error:
                if os.environ.get("SESSION_FORENSICS_DEBUG"):
                    traceback.print_exc()
                fault = f"this page failed ({reason(error)}); SESSION_FORENSICS_DEBUG=1 shows where, for a bug report"
                return render(_problem(redacted_message(fault, self._scope)), HTTPStatus.INTERNAL_SERVER_ERROR)

    def _render(
        self, visit: Visit, language: str, theme: str | None, shown: Shown, status: HTTPStatus = HTTPStatus.OK
    ) -> Reply:
        if answer := shown.values.get("answer"):
            self._harnesses = self._harnesses | {source["harness"] for source in answer.coverage.sources}
        shared = {
            "visit": visit,
            "language": language,
            "theme": theme if theme in ("light", "dark") else None,
            "t": partial(translate, language),
            "say": partial(reworded, language),
            "refusal": None,
            "harnesses": [(name, name) for name in sorted(self._harnesses)],
            "style": pages.asset(*_STYLE),
            "script": pages.asset(*_SCRIPT),
        }
        return Reply(status, pages.render(f"panel/{shown.template}.html.j2", **_HELPERS | shared | shown.values))


def _problem(why: str, template: str = "problem") -> Shown:
    return Shown(template, {"refusal": why, "answer": None})


def _settled(scope: Scope, catalog: Catalog) -> Scope:
    """The scope with whole refs and absolute paths, so that a copied command means the same in any folder."""

    def absolute(path: str) -> str:
        return path if paths.is_absolute(path) else os.path.abspath(os.path.expanduser(path))

    return scope._replace(
        homes=tuple(map(absolute, scope.homes)),
        history_sources=scope.history_sources and absolute(scope.history_sources),
        cwd=scope.cwd and absolute(scope.cwd),
        served_folder=scope.cwd and absolute(scope.cwd),
        exclude=tuple(catalog.resolve(text).ref for text in scope.exclude),
    )
