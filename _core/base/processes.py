"""Whether a process that a store names is still the same running process. Ids are reused, so the start must agree."""

import os
import time

_SLACK = 120


def is_alive(pid: int | None, start_ticks: str, started_ms: float | None) -> bool:
    """`start_ticks` is field 22 of /proc/<pid>/stat; `started_ms` serves where there is no /proc. Doubt means no."""
    if not pid or pid < 0 or os.name != "posix":
        return False
    if os.path.exists("/proc/self/stat") and start_ticks.isdigit():
        try:
            with open(f"/proc/{pid}/stat", "rb") as status:
                fields = status.read().rpartition(b")")[2].split()
        except OSError:
            return False
        return fields[19:20] == [start_ticks.encode()] and fields[0] != b"Z"
    age = _age(pid)
    return age is not None and started_ms is not None and abs(time.time() - age - started_ms / 1000) < _SLACK


def _age(pid: int) -> int | None:
    import subprocess

    try:
        done = subprocess.run(["ps", "-o", "etime=", "-p", str(pid)], capture_output=True, text=True, timeout=5)
        parts = [int(part) for part in done.stdout.strip().replace("-", ":").split(":")]
    except (OSError, ValueError, subprocess.SubprocessError):
        return None
    return sum(part * unit for part, unit in zip(reversed(parts), (1, 60, 3600, 86400), strict=False))
