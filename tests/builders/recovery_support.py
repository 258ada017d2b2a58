"""Sessions that handle files, for the recovery tests."""

import json

from _core.model.scope import Scope
from _core.questions import files
from _core.questions.files import Recovery
from claude_store import ClaudeSession

SHOP = "/home/dev/shop"


class FileSession(ClaudeSession):
    """A relative name starts at the session's cwd."""

    def __init__(self, home, **options):
        super().__init__(home, **options)
        self.prompt(f"Work on the files of {self.id}.")

    def full(self, name):
        return name if name[0] in "/\\" or name[1:2] == ":" else f"{self.cwd}/{name}"

    def write(self, name, content, **result):
        return self.call("Write", {"file_path": self.full(name), "content": content}).result(**result)

    def edit(self, name, old, new, before=None, every=False, **result):
        twin = {} if before is None else {"toolUseResult": {"originalFile": before}}
        arguments = {"file_path": self.full(name), "old_string": old, "new_string": new, "replace_all": every}
        return self.call("Edit", arguments).result(**twin, **result)

    def read(self, name, content, whole=True):
        lines = content.count("\n") + 1
        file = {"filePath": self.full(name), "content": content, "startLine": 1, "numLines": lines}
        twin = {"type": "text", "file": {**file, "totalLines": lines if whole else lines + 50}}
        return self.call("Read", {"file_path": self.full(name)}).result(toolUseResult=twin)

    def shell(self, command, **result):
        return self.call("Bash", {"command": command}).result(**result)

    def backup(self, name, data, time=None):
        """`data` is None for a file that does not exist."""
        stored = None if data is None else f"{len(self.records):016x}@v1"
        if stored:
            folder = self.root / "file-history" / self.id
            folder.mkdir(parents=True, exist_ok=True)
            (folder / stored).write_bytes(data)
        entry = {"backupFileName": stored, "backupTime": time or self.tick()}
        return self.raw(type="file-history-delta", trackingPath=name, backup=entry)


def report(*refs, **options):
    return files.recovery_report(Scope(), Recovery(refs, **options))


def recover(out, *refs, **options):
    """Reports and writes. Gives the rows, each with its `bytes` from the disk, or None if it was not written."""
    request = Recovery(refs, out=str(out), **options)
    rows = files.recover(
        Scope(), request._replace(approve=files.recovery_report(Scope(), request).extra["plan"])
    ).results
    return [{**row, "bytes": row["destination"] and (out / row["destination"]).read_bytes()} for row in rows]


def states(out, *refs):
    """The bytes and fidelity of every version."""
    return [(row["bytes"], row["fidelity"]) for row in recover(out, *refs, all_versions=True, partial=True)]


def manifest(out):
    return json.loads((out / "recovery-manifest.json").read_text())
