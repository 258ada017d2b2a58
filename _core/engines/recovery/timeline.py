"""Replaying one file's steps into its versions."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache

from ...base import paths
from ...model.events import FileOp
from ...model.evidence import sha256
from . import final_newline, spool
from .certainty import SERIOUS
from .changes import changed, creates
from .edits import Misfit
from .forms import LOST, Form, decode, encode, plain
from .spool import Step
from .undo import POSSIBLE, Watch
from .versions import COMMANDS_KEPT, Fidelity, History, State, Version

Sink = Callable[[History, Version, bytes], None]
"""Is given each version with its bytes, once no later step can correct them."""

_RANK = {"partial": 0, "replayed": 1, "exact": 2}
_LOOKS = ("read", "shown", "backup", "absent")
_UNCUT_LINE = 500  # tools shorten longer lines in a read
_LATE_BACKUP = 0.1  # seconds by which a backup's time can trail the change that it was taken for


def replay(steps: Sequence[Step], machine: str | None, sink: Sink | None = None) -> list[History]:
    """The histories from the ordered steps of one file, or of several that were moved or copied onto each other."""
    steps, key_of = _backups_first(list(steps)), cache(paths.normalise)
    own: dict[str, list[Step]] = defaultdict(list)
    for step in steps:
        own[key_of(step.path)].append(step)
    timelines: dict[str, _Timeline] = {}

    def timeline(path: str) -> _Timeline:
        if (key := key_of(path)) not in timelines:
            timelines[key] = _Timeline(History(key, path, machine), own[key], sink)
        return timelines[key]

    for step in steps:
        source = timeline(step.path)
        source.take(step, timeline(step.moved_to) if step.moved_to else source)
    for each in timelines.values():
        each.close()
    return [each.history for each in timelines.values()]


def _backups_first(steps: list[Step]) -> list[Step]:
    """Put a backup before the change that it was taken for, where it was stamped an instant too late."""
    for index in range(1, len(steps)):
        change, backup = steps[index - 1 : index + 1]
        if change.ref == backup.ref and backup.order - change.order < _LATE_BACKUP and _precedes(backup, change):
            steps[index - 1 : index + 1] = backup._replace(order=change.order), change
    return steps


def _precedes(backup: Step, change: Step) -> bool:
    """Whether a backup holds what the change recorded as the earlier state."""
    if backup.op not in ("backup", "absent") or change.op not in ("write", "edit") or change.command is not None:
        return False
    before = spool.load(change).op.before
    if backup.op == "absent":
        return change.op == "write" and not before and backup.time != change.time
    return before is not None and plain(before) == plain(spool.load(backup).op.content or b"")


def _first_form(steps: Sequence[Step]) -> Form:
    """Until a file is seen exactly, the best guide to its form is the backup that comes next."""
    step = next((step for step in steps if step.op in ("backup", "write", "absent", "delete")), None)
    return Form.of(_bytes(spool.load(step).op)) if step and step.op == "backup" else Form()


def _bytes(op: FileOp) -> bytes:
    return op.content if isinstance(op.content, bytes) else encode(op.content or "")


class _Timeline:
    def __init__(self, history: History, steps: list[Step], sink: Sink | None) -> None:
        self.history, self._steps, self._form, self._sink = history, steps, _first_form(steps), sink
        self._last: Version | None = None
        self._data = b""
        """The bytes of the last version."""
        self._absent = False
        self._doubts = 0
        self._previous: Step | None = None
        """The last step that showed the file or surely changed it."""
        self._refs: set[str] = set()
        self._watch = Watch()

    @property
    def _current(self) -> Version | None:
        """The last version, unless the file is known to have left that state. A record outweighs an `rm`."""
        last = self._last
        return None if last is None or last.stop or last.deletion and last.deletion.op != "rm" else last

    @property
    def _state(self) -> State:
        version = None if self._absent else self._current
        return State(version, self._absent, self._doubts, self._previous and self._previous.ref)

    def take(self, step: Step, target: "_Timeline") -> None:
        if step.op == "shell" and not step.undone:  # by far the commonest, since one can reach every file
            self._remark(step)
            self._refs.add(step.ref)
            return
        op = FileOp("shell", "") if step.op in (*POSSIBLE, "rm", "changed") else spool.load(step).op
        if op.before:
            self._seen(step, op.before)
            self._previous = step
        before, target_before = self._state, target._state
        if target is self and before.seen_by is None and _makes_the_file(op):
            before = before._replace(absent=True)
        self._apply(step, op, target)
        self._passed(step, before, changes=step.op not in (*_LOOKS, "copy"))
        if target is not self:
            target._passed(step, target_before, changes=True)

    def _passed(self, step: Step, before: State, *, changes: bool) -> None:
        self._refs.add(step.ref)
        if step.op not in POSSIBLE and (changes or step.op != "copy"):
            self._previous = step
        self._watch.step(step, before, self._state, changes=changes)

    def _apply(self, step: Step, op: FileOp, target: "_Timeline") -> None:
        if op.op == "shell":
            self._remark(step)
            return
        self.history.path = step.path
        if op.op in ("edit", "patch") or target is not self:
            self._change(step, op, target)
        elif op.op in ("absent", "delete"):
            self._gone(step)
        elif op.content is None:
            self._stop(step, "its content is not recorded")
        elif op.op == "append":
            self._appended(step, _bytes(op))
        elif step.op == "shown" and self._current and _trimmed(self._data) == _trimmed(op.content):
            self._confirm(self._current)
        elif op.final_newline == "hidden":
            self._seen_by_line(step, decode(_bytes(op)))
        elif op.op == "read" and op.whole:
            self._seen(step, decode(op.content) if isinstance(op.content, bytes) else op.content)
        elif op.op == "read" or not op.whole:
            self._glimpsed(step, plain(op.content))
        else:
            self._stored(step, op)

    def _remark(self, step: Step) -> None:
        """A command without content, or a change without a result."""
        if step.op != "unsettled":
            self._list_command(step)
        elif self._last:
            self._last.unsettled = step
        if step.op == "rm":
            self._gone(step)
        elif step.op == "changed":
            self._stop(step, "a command made it, and its result is not recorded")
        else:
            self._doubts += 1

    def _list_command(self, step: Step) -> None:
        if (last := self._last) and not (last.commands and _same_command(last.commands[-1], step)):
            last.commands, last.command_count = (*last.commands, step)[-COMMANDS_KEPT:], last.command_count + 1

    def _gone(self, step: Step) -> None:
        last, was_there = self._last, step.op != "absent" and not self._absent
        self._absent, self._doubts = True, 0
        if step.op != "rm":
            self._form = Form()
        if last is None:
            self.history.baseless = self.history.baseless or (step if was_there else None)
        elif last.deletion is None:
            last.deletion = step
        elif last.deletion.op == "rm" and step.command is None:
            last.deletion = step._replace(order=last.deletion.order)

    def _stop(self, step: Step, why: str) -> None:
        self._absent = False
        if self._last is None:
            self.history.baseless = self.history.baseless or step
        else:
            self._last.stop, self._last.deletion = self._last.stop or (step, why), None

    def _confirm(self, version: Version) -> None:
        """The file was still in this state, so nothing that happened meanwhile changed it."""
        version.commands, version.command_count, version.unsettled, version.deletion = (), 0, None, None
        self._absent, self._doubts = False, 0

    def _stored(self, step: Step, op: FileOp) -> None:
        """A backup or a whole write."""
        data, last, made = _bytes(op), self._current, op.op == "write"
        fidelity, caveat = _trust(step, decode(data), "exact")
        if isinstance(op.content, str) and data.decode() != op.content:
            fidelity, caveat = "replayed", "the record holds a lone surrogate, which is given as U+FFFD"
        self._form = Form.of(data)
        same = last and data == self._data and not (made and last.deletion)
        if same and fidelity == "partial" and step.doubt:
            return
        if last and (same or not made and self._corrects(last, plain(data))):
            if (_RANK[fidelity], not made) > (_RANK[last.fidelity], last.proof.op == "backup") or not same:
                self._correct(last, step, data, fidelity, caveat, guessed=False)
            self._confirm(last)
        else:
            self._open(Version(0, step, made, step, fidelity, caveat=caveat), data)

    def _corrects(self, last: Version, text: str) -> bool:
        """Whether a whole text is a better record of the last version, and not a later state."""
        if last.fragment:
            return not last.command_count and plain(self._data) in text
        if last.proof.op == "shown":
            return _trimmed(self._data) == _trimmed(text)
        return last.guessed and plain(self._data) == text

    def _seen(self, step: Step, text: str) -> None:
        """A whole text whose form was not kept. If it disagrees with the known state, it wins."""
        last = self._current
        fidelity, caveat = _trust(step, text, "replayed")
        if LOST in text and not caveat:
            fidelity, caveat = "partial", "bytes that are not UTF-8 may have been lost when it was read"
        form, self._form = self._form, self._form.showing(text)
        if last and not last.fragment and plain(text) == plain(self._data):
            if last.guessed and form != self._form:
                self._correct(last, step, self._form.dress(text), fidelity, caveat, guessed=True)
            elif last.fidelity == "partial" and fidelity != "partial" or last.proof.op == "shown":
                self._correct(last, step, self._data, fidelity, caveat, guessed=True)
            elif last.base:
                last.caveat = None
            self._confirm(last)
        elif last and self._corrects(last, plain(text)):
            self._correct(last, step, self._form.dress(text), fidelity, caveat, guessed=True)
        else:
            self._open(Version(0, step, False, step, fidelity, guessed=True, caveat=caveat), self._form.dress(text))

    def _seen_by_line(self, step: Step, text: str) -> None:
        """Every line, but not whether a newline ends the last. The known state or a later record may tell."""
        last, guesses = self._current, final_newline.guesses(text)
        if last and not last.fragment and plain(self._data) in map(plain, guesses):
            text, assumed = next(guess for guess in guesses if plain(guess) == plain(self._data)), last.open_end
        else:
            guesses = final_newline.fitting(guesses, self._steps[self._steps.index(step) + 1 :])
            text, assumed = guesses[0], len(guesses) > 1
        self._seen(step, text)
        if self._last:
            self._last.open_end = assumed

    def _glimpsed(self, step: Step, text: str) -> None:
        """A part of the file. It is a version only if the known state does not account for it."""
        known = plain(self._data) if self._current else ""
        lines = text.split("\n")
        if text in known or all(line in known for line in lines if len(line) < _UNCUT_LINE) and known:
            return
        caveat = "only this part of the file is recorded"
        self._open(Version(0, step, False, step, "partial", True, fragment=True, caveat=caveat), encode(text))

    def _appended(self, step: Step, added: bytes) -> None:
        """Where the end of the file is not known, the added text is all that can be given."""
        base, version = self._current, Version(0, step, True, step, "replayed")
        version.fidelity, version.caveat = _trust(step, decode(added), "replayed")
        if self._absent and not self._doubts:
            self._open(version, added)
        elif self._absent or base is None or base.open_end or base.fragment and base.origin.op != "append":
            caveat = "only the appended text is recorded"
            self._open(Version(0, step, True, step, "partial", fragment=True, caveat=caveat), added)
        elif added:
            version.base = version.parent = base
            _inherit(version, base, checked=False)
            self._open(version, self._data + added)

    def _change(self, step: Step, op: FileOp, target: "_Timeline") -> None:
        try:
            version, data = self._changed(step, op)
        except Misfit as misfit:
            target._stop(step, str(misfit))
        else:
            if target is not self or not self._current or data != self._data:
                target._form = self._form
                target._open(version, data)
        if step.op == "move":
            self._list_command(step)
        if target is not self and step.op != "copy":
            self._gone(step)

    def _changed(self, step: Step, op: FileOp) -> tuple[Version, bytes]:
        fresh = creates(op) and (not self._current or self._current.deletion or op.before == "")
        base = None if fresh else self._current
        recorded = op.after if op.op != "write" else decode(_bytes(op))
        try:
            if base is None and not fresh or step.op in ("move", "copy") and self._absent:
                raise Misfit("no earlier state of the file is recorded")
            data, guessed = changed(self._data if base else b"", op)
            if recorded is not None and (plain(recorded) != plain(data) or base and base.fidelity == "partial"):
                raise Misfit("the recorded result differs")
        except Misfit:
            if recorded is None:
                raise
            fidelity, caveat = _trust(step, recorded, "replayed")
            return Version(0, step, True, step, fidelity, guessed=True, caveat=caveat), self._form.dress(recorded)
        fidelity, caveat = _trust(step, ascii(op).replace("\\ufffd", LOST) if step.damaged else "", "replayed")
        version = Version(0, step, True, step, fidelity, guessed, base=base, parent=base, caveat=caveat)
        if base:
            _inherit(version, base, checked=recorded is not None or op.before is not None)
        return version, data

    def _correct(
        self, last: Version, proof: Step, data: bytes, fidelity: Fidelity, caveat: str | None, *, guessed: bool
    ) -> None:
        last.proof, last.fidelity, last.caveat, last.guessed = proof, fidelity, caveat, guessed
        last.base, last.fragment, last.open_end, self._data = None, False, False, data

    def _open(self, version: Version, data: bytes) -> None:
        self.close()
        if not version.made and version.origin.ref not in self._refs:
            version.held_since = self._previous.order if self._previous else 0
        self.history.versions.append(version)
        version.number = len(self.history.versions)
        self._last, self._data, self._absent, self._doubts = version, data, False, 0

    def close(self) -> None:
        self.history.crossing = self._watch.crossing
        if self._last:
            self._last.sha256, self._last.size = sha256(self._data), len(self._data)
            if self._sink:
                self._sink(self.history, self._last, self._data)


def _same_command(one: Step, other: Step) -> bool:
    return one.command == other.command and one.ref == other.ref


def _makes_the_file(op: FileOp) -> bool:
    """Whether a record says that the file is new. Some tools say so when they overwrite one, too."""
    return op.before == "" or op.op in ("edit", "patch") and creates(op)


def _trimmed(content: str | bytes) -> str:
    return plain(content).strip()


def _trust(step: Step, text: str, best: Fidelity) -> tuple[Fidelity, str | None]:
    if step.damaged:
        return "partial" if LOST in text else "replayed", "its record lies on a damaged line"
    if step.doubt:
        return "partial" if step.doubt.weight >= SERIOUS else "replayed", step.doubt.why
    return best, None


def _inherit(version: Version, base: Version, *, checked: bool) -> None:
    """A replay is no better than what it starts from, unless the tool recorded the whole text that it worked on."""
    version.guessed, version.fragment = version.guessed or base.guessed, base.fragment
    if checked:
        return
    version.open_end = base.open_end
    if base.fidelity == "partial":
        version.fidelity, version.caveat = "partial", base.caveat
    elif base.command_count or base.unsettled:
        doubt = f"something else may have changed the file between version {base.number} and this change"
        version.caveat = version.caveat if version.fidelity == "partial" else doubt
    else:
        version.caveat = version.caveat or base.caveat
