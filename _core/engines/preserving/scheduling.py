"""Entries for this machine's schedulers that run preserve.py every hour. Nothing is installed."""

import json
import os
import shlex
import sys
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ...base import paths
from ...base.errors import Refusal
from ...model.answer import Row
from ...model.scope import Scope
from ...model.stores import Harness
from ..reopen import command_line, powershell_literal

NAME = "session-forensics-preserve"
_HOUR = 3600


class Job(NamedTuple):
    argv: list[str]
    env: Mapping[str, str]
    log: str
    """Where a run's messages go, for a scheduler that keeps none."""

    def line(self, *, windows: bool = False) -> str:
        return command_line(self.argv, self.env, None, windows=windows)


def job(scope: Scope, archive: str, harnesses: list[Harness]) -> Job:
    """A scheduler lacks the shell's variables and PATH, so the job names those that move a store, and its Python."""
    argv = [*paths.script("preserve"), archive, "--register"]
    argv += (f"--harness={name}" for name in scope.harnesses)
    argv += (f"--home={os.path.abspath(os.path.expanduser(home))}" for home in scope.homes)
    argv += (f"--exclude-session={ref}" for ref in scope.exclude)
    places = (place for harness in ([] if scope.homes else harnesses) for place in harness.places)
    names = {"XDG_CONFIG_HOME", *(place[1:].partition("/")[0] for place in places if place.startswith("$"))}
    env = {name: os.environ[name] for name in sorted(names) if os.environ.get(name)}
    if broken := next((text for text in (*argv, *env.values()) if not text.isprintable()), None):
        raise Refusal(f"{broken!r} has a control character, which a schedule cannot hold; rename it")
    return Job(argv, env, archive + ".log")


def entries(job: Job, platform: str = sys.platform) -> list[Row]:
    """Any one of the schedulers is enough. A scheduler with several files has a row for each."""
    makers: dict[str, tuple[Callable[[Job], list[Row]], ...]] = {"darwin": (_launchd,), "win32": (_task_scheduler,)}
    return [row for make in (*makers.get(platform, (_cron, _systemd)), _session_end) for row in make(job)]


def _entry(scheduler: str, how: str, text: str) -> Row:
    return {"scheduler": scheduler, "how": how, "text": text}


def _cron(job: Job) -> list[Row]:
    """Cron mails what a job prints, so this one prints only when something was not kept."""
    line = f'0 * * * * out=$({job.line()} 2>&1) || echo "$out"'
    return [_entry("cron", "add this line with `crontab -e`", line.replace("%", r"\%"))]


def _systemd(job: Job) -> list[Row]:
    def quoted(text: str) -> str:
        return json.dumps(text, ensure_ascii=False).replace("%", "%%")

    service = [
        "[Service]",
        "Type=oneshot",
        *(f"Environment={quoted(f'{name}={value}')}" for name, value in job.env.items()),
        "ExecStart=" + " ".join(quoted(word).replace("$", "$$") for word in job.argv),
    ]
    timer = "[Timer]\nOnCalendar=hourly\nPersistent=true\n[Install]\nWantedBy=timers.target"
    save = f"save this as ~/.config/systemd/user/{NAME}"
    return [
        _entry("systemd", f"{save}.service", "\n".join(service)),
        _entry("systemd", f"{save}.timer, and run `systemctl --user enable --now {NAME}.timer`", timer),
    ]


def _launchd(job: Job) -> list[Row]:
    import plistlib

    agent = {
        "Label": NAME,
        "ProgramArguments": job.argv,
        "EnvironmentVariables": dict(job.env),
        "StartInterval": _HOUR,
        "RunAtLoad": True,
        "StandardErrorPath": job.log,
    }
    path = f"~/Library/LaunchAgents/{NAME}.plist"
    how = f"save this as {path}, and run `launchctl bootstrap gui/$(id -u) {path}`"
    return [_entry("launchd", how, plistlib.dumps(agent).decode().rstrip())]


def _task_scheduler(job: Job) -> list[Row]:
    arguments = f'-NoProfile -WindowStyle Hidden -Command "{job.line(windows=True)}; exit $LASTEXITCODE"'
    steps = [
        f"$action = New-ScheduledTaskAction -Execute powershell.exe -Argument {powershell_literal(arguments)}",
        "$trigger = New-ScheduledTaskTrigger -Once -At (Get-Date) -RepetitionInterval (New-TimeSpan -Hours 1)",
        "$settings = New-ScheduledTaskSettingsSet -StartWhenAvailable -AllowStartIfOnBatteries",
        f"Register-ScheduledTask -TaskName {NAME} -Action $action -Trigger $trigger -Settings $settings",
    ]
    return [_entry("task-scheduler", "run this in PowerShell", "\n".join(steps))]


def _session_end(job: Job) -> list[Row]:
    """A hook at the end of a session gets only a moment, so the copy is left to finish by itself."""
    variables = (f"{name}={value}" for name, value in job.env.items())
    command = f"{shlex.join(['nohup', 'env', *variables, *job.argv])} </dev/null >{shlex.quote(job.log)} 2>&1 &"
    hooks = {"hooks": {"SessionEnd": [{"hooks": [{"type": "command", "command": command}]}]}}
    how = "to copy whenever a Claude Code session ends, merge this into its settings.json"
    return [_entry("claude-code-hook", how, json.dumps(hooks, ensure_ascii=False))]
