"""Safe names under the output folder for recorded paths, which are untrusted and may come from any system."""

import posixpath
import re
import unicodedata

from ...base import paths
from ...model.evidence import sha256
from .gather import NAMELESS

MANIFEST = "recovery-manifest.json"
OUTSIDE, UNKNOWN, OTHER_MACHINE = "_outside-project", "_unknown-path", "_other-machine"

_FORBIDDEN = re.compile('[\x00-\x1f\x7f-\x9f<>:"/\\\\|?*\u200c-\u200f\u202a-\u202e\u2066-\u2069\ud800-\udfff]')
_RESERVED = re.compile(r"(?i)(con|prn|aux|nul|conin\$|conout\$|com[0-9¹²³]|lpt[0-9¹²³]) *(\..*)?|\.git|git~\d")
"""Windows devices, and the folder whose recovered settings and hooks git would run."""
_NAME_BYTES, _PATH_BYTES = 180, 700


class Destinations:
    """Gives out relative paths that stay distinct on a file system that ignores case and Unicode composition."""

    def __init__(self) -> None:
        self._taken = {_folded(MANIFEST)}
        self._folders: dict[tuple[str, str], str] = {}

    def claim(self, path: str, project: str | None, labels: str, machine: str | None = None) -> str:
        """`labels` goes before the extension."""
        *folders, name = _parts(path, project)
        if machine:
            folders = [OTHER_MACHINE, paths.base_name(machine), *folders]
        if len("/".join(map(_safe, folders)).encode()) > _PATH_BYTES:
            folders = [folders[0], "_long-path"]
        parent = ""
        for folder in folders:
            if (parent, folder) not in self._folders:
                self._folders[parent, folder] = self._free(parent + _safe(folder), "") + "/"
            parent = self._folders[parent, folder]
        stem, extension = posixpath.splitext(_safe(name))
        return self._free(parent + stem, labels + extension)

    def _free(self, start: str, end: str) -> str:
        name, number = start + end, 1
        while _folded(name) in self._taken:
            number += 1
            name = f"{start}~{number}{end}"
        self._taken.add(_folded(name))
        return name


def _parts(path: str, project: str | None) -> list[str]:
    """The project's name and the path inside it, or the whole path under a name that says where it is not."""
    if path.startswith(NAMELESS):
        return [UNKNOWN, *path[1:].rsplit("/", 1)]
    parts = _split(path)
    if project and paths.within(path, project):
        depth = len(_split(paths.normalise(path))) - len(_split(paths.normalise(project)))
        if depth:
            return parts[-depth - 1 :] if depth < len(parts) else [OUTSIDE, *parts]
    return [OUTSIDE, *(parts or ["_"])]


def _split(path: str) -> list[str]:
    path = path.replace("\\", "/").replace(":", "", 1) if paths.is_windows(path) else path
    return [part for part in posixpath.normpath(path).split("/") if part]


def _safe(name: str) -> str:
    name = re.sub(r"[. ]$", "_", _FORBIDDEN.sub("_", name)) or "_"
    if len(raw := name.encode()) > _NAME_BYTES:
        name = f"{raw[:120].decode(errors='ignore')}~{sha256(raw)[:8]}{posixpath.splitext(name)[1][:10]}"
    return "_" + name if _RESERVED.fullmatch(name) else name


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()
