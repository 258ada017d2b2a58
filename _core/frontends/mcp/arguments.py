"""The arguments that tools share. A tool is a model of its arguments; one that it does not know is an error."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from ...adapters import harnesses
from ...base.times import parse_moment
from ...model.scope import Page, Scope
from .calls import Call
from .questions import Question

REF = "harness:id, an id, a prefix of either, or a transcript's path"
TIME = "7d, 12h, yesterday, a date or an ISO time, on the server's clock"


def one_of(values: Iterable[str], default: str, description: str) -> Any:
    """The schema lists the values; the question itself refuses any other."""
    return Field(default, description=description, json_schema_extra={"enum": [*values]})


def some_of(values: Iterable[str], description: str) -> Any:
    return Field((), description=description, json_schema_extra={"items": {"type": "string", "enum": [*values]}})


def page_size(default: int) -> Any:
    return Field(default, ge=1, le=200, description="At most this many results")


class Tool(BaseModel):
    model_config = ConfigDict(extra="forbid")

    limit: int = page_size(20)
    offset: int = Field(0, ge=0, le=10**9, description="Skip this many results")
    max_chars: int = Field(24_000, ge=4_000, le=200_000, description="The most characters of JSON to return")

    @abstractmethod
    def question(self, bounds: Scope, seconds: float) -> Question:
        """What to ask, in a form that pickles."""

    @property
    def page(self) -> Page:
        return Page(self.limit, self.offset)

    def call(self, bounds: Scope, seconds: float) -> Call:
        given = dict(self)
        since, until = given.get("since"), given.get("until")
        asked = Scope(
            harnesses=given.get("harness", ()),
            cwd=given.get("cwd"),
            since=None if since is None else parse_moment(since),
            until=None if until is None else parse_moment(until, end=True),
            archived=given.get("archived", True),
            exclude=given.get("exclude_sessions", ()),
            redact=given.get("redact", False),
        )
        question = self.question(bounds, seconds)
        return Call(question, bounds, asked, given.get("ref"), self.max_chars, given.get("text_offset"), seconds)

    @classmethod
    def input_schema(cls) -> dict[str, Any]:
        """Without titles and unions with null, which cost a client's context and tell it nothing."""
        schema = cls.model_json_schema()
        for field in schema["properties"].values():
            field.pop("title", None)
            field.update(field.pop("anyOf", [{}])[0])
            if field.get("default") in (None, []):
                field.pop("default", None)
        return {key: value for key, value in schema.items() if key not in ("title", "description")}


class Masking(Tool):
    redact: bool = Field(False, description="Mask API keys, tokens, private keys and passwords")


class Scoped(Masking):
    harness: tuple[str, ...] = some_of(harnesses(), "Only these harnesses")
    cwd: str | None = Field(None, description="Only sessions started in or under this folder")
    since: str | None = Field(None, description=f"Not before: {TIME}")
    until: str | None = Field(None, description="Not after; a date includes that whole day")
    archived: bool = Field(True, description="Include archived sessions and archives")
    exclude_sessions: tuple[str, ...] = Field(
        (), description="Refs to leave out. The asking session is not left out unless it is named here"
    )


class Selecting(Scoped):
    refs: tuple[str, ...] = Field((), description=f"Only these sessions: {REF}")
