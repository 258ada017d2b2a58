"""Tool calls and their results: status, sub-agents, todo lists, and the person's answers."""

import re
from collections.abc import Iterator
from typing import Any

from ...model.events import Agent, Event, Facts
from ..kit import options, todo_lists
from ..kit.values import decoded, items, name, obj, objects, string
from . import files

_STOPPED = re.compile(
    r"(?:Command|Operation) (?:aborted|cancelled)\]?\s*\Z|\A\[Command cancelled\]|\ATool execution was aborted"
    r"|\AAsk (?:tool|input) was cancelled"
)
_SKILL = re.compile(r"skill://([^/]+)/?|.*[\\/]skills[\\/](?:.*[\\/])?([^\\/]+)[\\/]SKILL\.md")


class Tools:
    """Fills in the events of one thread's calls and results."""

    def __init__(self, facts: Facts, harness: str) -> None:
        self._facts, self._harness = facts, harness
        self._arguments: dict[str | None, dict[str, Any]] = {}
        self.spills: dict[str, tuple[float | None, str | None, str | None]] = {}
        """For each artifact id: the time, call and agent of the result that it completes."""

    def call(self, block: dict[str, Any], event: Event) -> Event:
        arguments = obj(decoded(block.get("arguments")))
        event.tool, event.call_id = name(block.get("name")), name(block.get("id"))
        event.files = files.asked(event.tool, arguments)
        self._arguments[event.call_id] = arguments
        if event.tool == "ask":
            event.status = "question"
        elif event.tool == "read" and (skill := _SKILL.fullmatch(string(arguments.get("path")))):
            event.skill = skill[1] or skill[2]
        elif event.tool == "task":
            for task in objects(arguments.get("tasks")) or [arguments]:
                self._link(name(task.get("name") or task.get("id")), {**arguments, **task}, event)
        return event

    def result(self, message: dict[str, Any], event: Event) -> Event:
        details = obj(message.get("details"))
        event.tool, event.call_id = name(message.get("toolName")), name(message.get("toolCallId"))
        event.status = _status(message, event.text)
        arguments = self._arguments.pop(event.call_id, {})
        if self._harness == "omp":
            event.files = files.done_by_omp(event.tool, arguments, details, event.text)
        elif not any(block.get("type") == "image" for block in objects(message.get("content"))):
            event.files = files.done_by_pi(event.tool, arguments, details, event.text)
        if artifact := name(obj(obj(details.get("meta")).get("truncation")).get("artifactId")):
            self.spills[artifact] = (event.time, event.call_id, event.agent)
        if "phases" in details:
            phases = objects(details["phases"])
            event.todos = todo_lists.from_entries([task for phase in phases for task in objects(phase.get("tasks"))])
        for outcome in objects(details.get("results")) if event.tool == "task" else ():
            self._link(name(outcome.get("id")), outcome, event, final=True)
        return event

    def _link(self, id: str | None, task: dict[str, Any], event: Event, *, final: bool = False) -> None:
        """A name that is asked for twice is changed for the second sub-agent, so the result has the last word."""
        known = self._facts.agents.get(id or "")
        if known and event.agent is None and (final or known.call_id is None):
            texts = (name(task.get(key)) for key in ("description", "assignment", "task"))
            description = next(filter(None, texts), known.description)
            self._facts.agents[known.id] = Agent(known.id, description, event.call_id, name(task.get("agent")))

    def agents_without_file(self, result: Event, details: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
        """A result repeats its sub-agents' tokens, which count here only if their own transcripts are gone."""
        for outcome in objects(details.get("results")) if result.tool == "task" else ():
            id = name(outcome.get("id"))
            if id and not any(known.rpartition("/")[2] == id for known in self._facts.agents):
                yield id, outcome


def _status(message: dict[str, Any], text: str) -> str:
    if not message.get("isError"):
        return "ok"
    if text.startswith("Tool call denied by user"):
        return "rejected"
    return "interrupted" if _STOPPED.search(text) else "error"


def answers(details: dict[str, Any]) -> Iterator[options.Said]:
    """What the person picked or typed for omp's `ask`. On a timeout it is the harness that picks."""
    for answer in objects(details.get("results")) or [details]:
        if (picked := ", ".join(map(string, items(answer.get("selectedOptions"))))) and not answer.get("timedOut"):
            yield options.picked(picked)
        for key in ("customInput", "note"):
            if text := name(answer.get(key)):
                yield "answer", text, f"it is an answer's {key}"
