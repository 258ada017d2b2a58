"""Where agents that have no adapter keep their conversations, so that a miss is not taken to cover those.

Each place holds sessions, and not only settings. An agent drops out of this list once a plugin adds its name.
"""

from typing import NamedTuple

_APP_DATA = ("~/Library/Application Support", "~/.config", "$XDG_CONFIG_HOME", "~/AppData/Roaming", "$APPDATA")
_DATA = ("~/.local/share", "$XDG_DATA_HOME")
_WARP_MACOS = "Library/Application Support/dev.warp.Warp-Stable/warp.sqlite"


class Unsupported(NamedTuple):
    name: str
    product: str
    places: tuple[str, ...]
    """Written as `Harness.places` are."""
    why: str = "there is no adapter for it"


def _under(bases: tuple[str, ...], *paths: str) -> tuple[str, ...]:
    return tuple(f"{base}/{path}" for base in bases for path in paths)


UNSUPPORTED = (
    Unsupported(
        "windsurf", "Windsurf", ("~/.codeium/windsurf/cascade", "~/.codeium/windsurf-next/cascade"), "it is encrypted"
    ),
    Unsupported(
        "trae",
        "Trae",
        _under(_APP_DATA, *(f"{name}/ModularData/ai-agent" for name in ("Trae", "Trae CN", "TRAE SOLO CN"))),
        "it is encrypted",
    ),
    Unsupported("trae-cli", "Trae CLI", ("~/.trae/cli/sessions",)),
    Unsupported(
        "warp",
        "Warp",
        (
            f"~/Library/Group Containers/2BBY89MBSN.dev.warp/{_WARP_MACOS}",
            f"~/{_WARP_MACOS}",
            *_under(("~/.local/state", "$XDG_STATE_HOME"), "warp-terminal/warp.sqlite"),
            *_under(("~/AppData/Local", "$LOCALAPPDATA"), "warp/Warp/data/warp.sqlite"),
        ),
    ),
    Unsupported("junie", "Junie", ("~/.junie/sessions", "$JUNIE_HOME/sessions")),
    Unsupported("codebuff", "Codebuff", ("~/.config/manicode/projects",)),
    Unsupported("command-code", "Command Code", ("~/.commandcode/projects",)),
    Unsupported("cortex-code", "Cortex Code", ("~/.snowflake/cortex/conversations",)),
    Unsupported("deepseek-tui", "DeepSeek TUI", ("~/.codewhale/sessions", "~/.deepseek/sessions")),
    Unsupported("devin", "Devin CLI", _under(("~/Library/Application Support", *_DATA), "devin/cli/sessions.db")),
    Unsupported("gptme", "gptme", _under(_DATA, "gptme/logs")),
    Unsupported("iflow", "iFlow CLI", ("~/.iflow/projects",)),
    Unsupported("mimocode", "MiMoCode", _under(_DATA, "mimocode")),
    Unsupported("openclaude", "OpenClaude", ("~/.openclaude/projects",)),
    Unsupported("posit-assistant", "Posit Assistant", ("~/.posit/assistant/workspaces",)),
    Unsupported("prime-agent", "Prime Agent", ("~/.prime/agent/sessions",)),
    Unsupported("zencoder", "Zencoder", ("~/.zencoder/sessions",)),
    Unsupported("kiro-ide", "Kiro IDE", _under(_APP_DATA, "Kiro/User/globalStorage/kiro.kiroagent")),
)
