"""One request as a page sees it. An address can narrow the panel's scope, and never widen it."""

from collections.abc import Collection
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlencode

from ...adapters import harnesses
from ...base import paths
from ...base.errors import Refusal
from ...base.typed_times import parse_moment
from ...model.scope import Page, Scope
from ...model.stores import Session
from ...questions.fields import fields
from ...sessions.catalog import Catalog
from ...sessions.selection import in_project, is_called
from .timelines import Timelines

R = TypeVar("R")
FILTERS = ("harness", "project", "since", "until")
_LARGE = 64 << 20


class Shown(NamedTuple):
    template: str
    values: dict[str, Any]


class Redirect(NamedTuple):
    address: str


class Download(NamedTuple):
    name: str
    media: str
    text: str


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
        return self.params.get(key, "").strip()

    def choice(self, key: str, choices: Collection[str]) -> str:
        """One of the choices, or "" if none is made."""
        if (text := self.text(key)) and text not in choices:
            raise Refusal(f"{key} in the address is {text!r}; choose from: {', '.join(choices)}")
        return text

    def number(self, key: str) -> int:
        text = self.params.get(key, "0")
        if not (text.isascii() and text.isdigit() and len(text) < 12):
            raise Refusal(f"{key} in the address is {text!r}; give a whole number of 0 or more")
        return int(text)

    def request(self, kind: type[R], **fixed: Any) -> R:
        """A question's request, from the values in the address and those that the page itself decides."""
        values = {}
        for field in fields(kind, "panel"):
            if text := self.text(key := field.arg.query or field.name):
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
        if project := self.text("project"):
            is_path = paths.is_absolute(project) or project.startswith(("~", "./", "../")) or project in (".", "..")
            scope = _in_folder(scope, project) if is_path else _called(scope, project)
        if since := self.text("since"):
            scope = scope._replace(since=max(parse_moment(since), scope.since or 0))
        if until := self.text("until"):
            scope = scope._replace(until=min(parse_moment(until, end=True), scope.until or float("inf")))
        return scope

    def is_large(self) -> bool:
        """Whether parsing every session in scope would keep a page waiting."""
        with Catalog(self.scope()) as catalog:
            return sum(map(catalog.size, catalog.select())) > _LARGE

    def refs(self) -> tuple[str, ...]:
        """The one session that the address keeps to, or none."""
        return (self.session()[1].ref,) if self.text("ref") else ()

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


def _in_folder(scope: Scope, folder: str) -> Scope:
    if in_project(scope.cwd, folder):
        return scope
    if scope.cwd and not in_project(folder, scope.cwd):
        raise Refusal(f"the panel was started for the project {scope.cwd} alone; restart it to see another")
    return scope._replace(cwd=folder)


def _called(scope: Scope, name: str) -> Scope:
    if scope.project and is_called(scope.project, name):
        return scope
    if scope.project and not is_called(name, scope.project):
        raise Refusal(f"the panel was started for the project {scope.project} alone; restart it to see another")
    return scope._replace(project=name)


def _holds(home: str, harness: str) -> bool:
    try:
        return bool(Catalog(Scope(harnesses=(harness,), homes=(home,))).found.stores)
    except Refusal:
        return False
