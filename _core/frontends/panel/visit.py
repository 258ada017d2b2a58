"""One request as a page sees it. An address can narrow the panel's scope, and never widen it."""

from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlencode

from ...adapters import harnesses
from ...base.errors import Refusal
from ...base.typed_times import parse_moment
from ...model.scope import Page, Scope
from ...model.stores import Session
from ...questions.fields import fields
from ...sessions.catalog import Catalog
from ...sessions.selection import in_project
from .timelines import Timelines

R = TypeVar("R")
FILTERS = ("harness", "project", "since", "until")


class Shown(NamedTuple):
    template: str
    values: dict[str, Any]


class Redirect(NamedTuple):
    address: str


def link(page: str, **params: Any) -> str:
    """A relative address. Empty values are left out."""
    query = urlencode({key: value for key, value in params.items() if value}, safe=":/", errors="surrogatepass")
    return f"./{page}?{query}" if query else f"./{page}"


class Visit(NamedTuple):
    name: str
    params: dict[str, str]
    bound: Scope
    """What the panel was started with."""
    timelines: Timelines

    def text(self, key: str) -> str:
        return self.params.get(key, "")

    def number(self, key: str) -> int:
        text = self.params.get(key, "0")
        if not (text.isascii() and text.isdigit() and len(text) < 12):
            raise Refusal(f"{key} in the address is {text!r}; give a whole number of 0 or more")
        return int(text)

    def request(self, kind: type[R], **fixed: Any) -> R:
        """A question's request, from the values in the address and those that the page itself decides."""
        values = {}
        for field in fields(kind, "panel"):
            if text := self.text(key := field.arg.query or field.name).strip():
                value = self.number(key) if field.kind in (int, float) else True if field.kind is bool else text
                values[field.name] = [value] if field.many else value
        return kind(**values | fixed)

    def page(self, size: int) -> Page:
        return Page(size, self.number("offset"))

    def here(self, **changes: Any) -> str:
        """This page's address with some values changed, and without those that served only the way in."""
        return link(self.name, **self.params | dict.fromkeys(("offset", "n", "fresh", "settle")) | changes)

    def filtered(self, page: str, **params: Any) -> str:
        """Another page's address, with the filters that are in force here."""
        return link(page, **{key: self.text(key) for key in FILTERS} | params)

    def scope(self) -> Scope:
        scope = self.bound
        if harness := self.text("harness"):
            if scope.harnesses and harness not in scope.harnesses:
                raise Refusal(f"the panel was started without the harness {harness!r}; restart it with other flags")
            scope = scope._replace(
                harnesses=(harness,), exclude=self._excluded_from(harness), homes=self._homes(harness)
            )
        if (project := self.text("project")) and not in_project(scope.cwd, project):
            if scope.cwd and not in_project(project, scope.cwd):
                raise Refusal(f"the panel was started for the project {scope.cwd} alone; restart it without --cwd")
            scope = scope._replace(cwd=project)
        if since := self.text("since"):
            scope = scope._replace(since=max(parse_moment(since), scope.since or 0))
        if until := self.text("until"):
            scope = scope._replace(until=min(parse_moment(until, end=True), scope.until or float("inf")))
        return scope

    def _excluded_from(self, harness: str) -> tuple[str, ...]:
        """The panel holds its exclusions as whole refs. One of another harness would be refused as unknown."""
        return tuple(ref for ref in self.bound.exclude if ref.startswith(f"{harness}:"))

    def _homes(self, harness: str) -> tuple[str, ...]:
        """Those of the panel's homes that hold this harness, since a home without it would be refused."""
        homes = self.bound.homes
        if len(homes) < 2:
            return homes
        return tuple(home for home in homes if _holds(home, harness)) or homes

    def session(self) -> tuple[Catalog, Session]:
        """The session that `ref` names in full. A path is never taken for one, and the panel's scope holds."""
        ref = self.text("ref")
        harness = ref.partition(":")[0]
        catalog = Catalog(self._replace(params={"harness": harness} if harness in harnesses() else {}).scope())
        if ref not in catalog.found.sessions or not (selected := catalog.select([ref])):
            raise Refusal(f"no session in the panel's scope has the ref {ref!r}; choose one from the list")
        return catalog, selected[0]


def _holds(home: str, harness: str) -> bool:
    try:
        return bool(Catalog(Scope(harnesses=(harness,), homes=(home,))).found.stores)
    except Refusal:
        return False
