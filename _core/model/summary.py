"""What a listing knows about a session."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypedDict

from ..base.text import brief
from ..base.times import iso
from .stores import Session

GOAL_WIDTH = 300
TITLE_WIDTH = 100


class Summary(NamedTuple):
    """Plain values only, so that it can be cached."""

    path: str
    """The transcript of the copy that goes furthest."""
    title: str | None
    cwd: str | None
    started: float | None
    updated: float | None
    reach: tuple[float, float] | None
    """The first and last times in any of its threads. A sub-agent can work on after the session's last update."""
    prompts: int
    """What the person typed, commands and picked options aside."""
    inherited: int
    goal: str | None
    """The start of the first prompt, or failing that of the first command."""
    empty: bool
    """It was read whole, and holds no conversation."""
    archived: bool
    subagents: int
    compactions: int
    branch: str | None
    model: str | None
    version: str | None
    cost: float | None
    forked_from: str | None
    root: str | None
    """The first prompt's id. Sessions that share it share their beginning."""
    titles_for: dict[str, str]
    anchors: Sequence[str]

    @property
    def shown_title(self) -> str | None:
        title = self.title or self.goal
        return brief(title, TITLE_WIDTH) if title else None


def newest_first(session: Session, summary: Summary) -> tuple[float, str]:
    """The sort key of every listing."""
    return -(summary.updated or 0), session.ref


def is_archived(session: Session, summary: Summary) -> bool:
    return session.archived or summary.archived


class CopyRow(TypedDict):
    path: str
    home: str
    home_label: str | None
    transcript_gone: bool


class SessionRow(TypedDict):
    """A session's keys, as every script gives them."""

    ref: str
    harness: str
    id: str
    title: str | None
    title_from: Literal["harness", "first_prompt"] | None
    cwd: str | None
    started: str | None
    updated: str | None
    archived: bool
    path: str
    home: str
    home_label: str | None
    prompts: int
    inherited_prompts: int
    first_prompt: str | None
    subagents: int
    compactions: int
    branch: str | None
    model: str | None
    version: str | None
    forked_from: str | None
    transcript_gone: bool
    copies: list[CopyRow]


def session_row(session: Session, summary: Summary) -> SessionRow:
    harness = session.store.harness.name
    copies = [session, *session.copies]
    store = next((copy.store for copy in copies if copy.path == summary.path), session.store)
    return {
        "ref": session.ref,
        "harness": harness,
        "id": session.id,
        "title": summary.shown_title,
        "title_from": "harness" if summary.title else "first_prompt" if summary.goal else None,
        "cwd": summary.cwd,
        "started": iso(summary.started),
        "updated": iso(summary.updated),
        "archived": is_archived(session, summary),
        "path": summary.path,
        "home": store.root,
        "home_label": store.label,
        "prompts": summary.prompts,
        "inherited_prompts": summary.inherited,
        "first_prompt": summary.goal,
        "subagents": summary.subagents,
        "compactions": summary.compactions,
        "branch": summary.branch,
        "model": summary.model,
        "version": summary.version,
        "forked_from": f"{harness}:{summary.forked_from}" if summary.forked_from else None,
        "transcript_gone": session.gone,
        "copies": [
            {"path": copy.path, "home": copy.store.root, "home_label": copy.store.label, "transcript_gone": copy.gone}
            for copy in copies
            if session.copies
        ],
    }
