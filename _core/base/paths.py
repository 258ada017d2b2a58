"""Paths on any system. Recorded ones are compared normalised and shown as recorded."""

import os
import posixpath
import re
import sys

CORE = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
"""The folder of this library."""


def script(name: str) -> list[str]:
    """The words that run one of this toolkit's scripts from any folder."""
    return [sys.executable, os.path.join(os.path.dirname(CORE), "scripts", f"{name}.py")]


def is_windows(path: str) -> bool:
    return path[1:2] == ":" and path[:1].isalpha() or path.startswith("\\\\")


def is_absolute(path: str) -> bool:
    return path.startswith("/") or is_windows(path)


def normalise(path: str) -> str:
    r"""One spelling for each folder. Case is folded on Windows and in macOS homes, and accents are composed on macOS.

    C:\x is also c:/x, \\?\C:\x and /mnt/c/x. \\wsl$\Ubuntu\x is also \\wsl.localhost\Ubuntu\x.
    """
    if is_windows(path) or path[:5].lower() == "//wsl":
        path = path.replace("\\", "/").lower()
        path = re.sub(r"^//[?.]/(unc/)?", lambda match: "//" if match[1] else "", path)
        path = re.sub(r"^//wsl\$(?=/|$)", "//wsl.localhost", path)
    elif match := re.match(r"/(?:mnt/([A-Za-z])|([A-Za-z]):)(/|$)", path):
        path = f"{match[1] or match[2]}:/{path[match.end() :]}"
    elif path.startswith(("/Users/", "/users/")):
        path = composed(path)
    else:
        return posixpath.normpath(composed(path) if path.startswith(("/Volumes/", "/private/")) else path)
    return posixpath.normpath(path).lower()


def composed(text: str) -> str:
    """macOS takes an accent as one character or as two, and a shell can hand over either."""
    if text.isascii():
        return text
    from unicodedata import normalize

    return normalize("NFC", text)


def within(path: str, folder: str) -> bool:
    """Whether a recorded path is the folder or lies under it."""
    path, folder = composed(normalise(path)), composed(normalise(folder))
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def join(folder: str | None, path: str) -> str:
    """A recorded path made absolute, in the style of the system that recorded it."""
    if is_absolute(path) or not folder:
        return path
    if is_windows(folder):
        import ntpath

        return ntpath.normpath(ntpath.join(folder, path))
    return posixpath.normpath(posixpath.join(folder, path))


def from_uri(uri: str) -> str | None:
    """The path in a file URI; None for any other text."""
    if not uri.startswith("file://"):
        return None
    path = uri.removeprefix("file://")
    if "%" in path:
        from urllib.parse import unquote

        path = unquote(path)
    if not path.startswith("/"):
        return path if path[1:2] == ":" else f"//{path}" if path else None
    return path[1:] if path[2:3] == ":" else path


def base_name(path: str) -> str:
    return re.split(r"[\\/]", path.rstrip("\\/"))[-1]


def really_within(path: str, folder: str) -> bool:
    """`within` for paths on this machine, with symbolic links resolved."""
    return within(os.path.realpath(path), os.path.realpath(folder))


def own_folder(variable: str, linux: str, macos: str, windows: str) -> str:
    """This toolkit's folder under the place that an XDG variable names, or else under the system's usual one."""
    base = os.environ.get(variable)
    if not base or not os.path.isabs(base):
        base = os.path.expanduser({"darwin": macos, "win32": windows}.get(sys.platform, linux))
    return os.path.join(base, "session-forensics")
