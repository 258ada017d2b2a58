"""What a plugin can import as `session_forensics.kit`. These names are kept from one release to the next."""

from ...containers.reader import Reader
from ...model.events import Event
from ...model.stores import Harness, Resume, Retention, Session, Store
from .adapter import Adapter, Rows, Source
from .context import Context
from .exclusions import BUILTIN, CREDENTIAL, MEDIA, METADATA, MIRROR
from .fields import Fields
from .files import FileAdapter, Mention
from .thread import Thread, handles
from .tools import (
    Ask,
    Change,
    Delegate,
    Delete,
    Editor,
    Mcp,
    Patch,
    Read,
    Replace,
    Search,
    Shell,
    Skill,
    Todos,
    Use,
    Web,
    Write,
)  # fmt: skip

__all__ = [
    "BUILTIN", "CREDENTIAL", "MEDIA", "METADATA", "MIRROR", "Adapter", "Ask", "Change", "Context", "Delegate", "Delete",
    "Editor", "Event", "Fields", "FileAdapter", "Harness", "Mcp", "Mention", "Patch", "Read", "Reader", "Replace",
    "Resume", "Retention", "Rows", "Search", "Session", "Shell", "Skill", "Source", "Store", "Thread", "Todos", "Use",
    "Web", "Write", "handles",
]  # fmt: skip
