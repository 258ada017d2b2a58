"""What a path is: a credential, a start-up file, an agent's own record, or something that can be made again.

Every function takes a path as `Project.spelled` gives it: in lower case, with forward slashes, and the home as `~`.
"""

import re

from ...base import paths

_HOME = re.compile(r"(?:/home/[^/]+|/root|(?:[a-z]:)?/users/[^/]+)(?=/|$)")
_AGENTS = "claude|codex|gemini|qwen|cursor|copilot|cline|kimi|kimi-code|pi|omp|grok|qoder|codebuddy|opencode|continue"

_CREDENTIAL = re.compile(
    r"(?:^|/)(?:\.env(?:[.*][\w.*-]*)?|[\w.-]+\.env|\.envrc|[._]netrc|\.npmrc|\.pypirc|\.pgpass|\.my\.cnf|\.htpasswd"
    r"|\.git-credentials|\.vault-token|\.s3cfg|\.boto|id_(?:rsa|dsa|ecdsa|ed25519|\*)[\w*]*|master\.key|kubeconfig"
    r"|[^/]*\.(?:pem|key|p12|pfx|jks|keystore|kdbx|ppk|keychain(?:-db)?|tfstate)|\.?credentials(?:\.(?:json|toml|db))?"
    r"|secrets?\.(?:ya?ml|json|toml)|[^/]*(?:service.?account|client.?secret)[^/]*\.json|wallet\.dat"
    r"|login data|logins\.json|key4\.db|cookies\.sqlite)$"
    r"|(?:^|/)\.(?:ssh|gnupg|aws|azure|password-store)(?:/|$)|/\.config/(?:gcloud|gh|op|rclone)(?:/|$)"
    r"|\.kube(?:/config)?$|\.docker/config\.json$|/keychains(?:/|$)|/keyrings(?:/|$)|/default/cookies$"
    rf"|[./](?:{_AGENTS})/(?:auth|oauth_creds)\.json$|\.terraform\.d/credentials|^/etc/g?shadow$|^/proc/[^/]+/environ$"
    r"|^/(?:var/)?run/secrets(?:/|$)|^/etc/ssh/[^/]*_key$|^/etc/ssl/private"
)
_PUBLIC = re.compile(
    r"[._-](?:example|sample|template|dist|defaults?|schema)\b|(?:^|/)(?:example|sample)[^/]*$|\.pub$|\.d\.ts$"
    r"|/\.ssh/(?:known_hosts[^/]*|config|authorized_keys)$|/\.aws/config$|(?:public|cert|chain|\bca|bundle)[^/]*\.(?:pem|key)$"
    r"|/(?:fixtures|testdata)/"
)
_STARTUP = re.compile(
    r"^~[^/]*/\.(?:bashrc|bash_profile|bash_login|bash_aliases|profile|zshrc|zshenv|zprofile|zlogin|xinitrc|xprofile)$"
    r"|/\.ssh/(?:authorized_keys2?|rc)$|/\.config/(?:autostart|systemd|fish|environment\.d)(?:/|$)|\.git/hooks(?:/|$)"
    r"|/library/launch(?:agents|daemons)(?:/|$)|/start menu/programs/startup|^\$profile|profile\.ps1$|^/var/spool/cron"
    r"|^/etc/(?:cron|systemd/|init\.d|rc\.local|profile|bash\.bashrc|environment|ld\.so\.preload)|/lib/systemd/system"
    r"|(?:site|user)customize\.py$"
)
_RECORD = re.compile(
    rf"^~[^/]*/(?:\.(?:{_AGENTS})|\.local/share/opencode)(?:$|/(?:\*|projects|sessions|archived_sessions|file-history"
    r"|history|session-state|storage|logs?|tmp|[^/]*\.(?:jsonl|db|sqlite)))|/\.\w+_history$|consolehost_history\.txt$"
    r"|^\$histfile$|^/var/log(?:/|$)"
)
_MEMORY = re.compile(rf"^~/\.(?:{_AGENTS})/(?:plans|todos|tasks|memories|projects/[^/]+/memory)/")
_GUARD = re.compile(
    rf"(?:^|/)\.(?:{_AGENTS})/(?:settings[\w.]*\.json|config\.(?:toml|json)|hooks(?:\.json$|/)|rules/.*\.rules$)"
    r"|/\.claude\.json$|managed-settings\.json$"
)
_ACCESS_CONTROL = re.compile(r"^/etc/(?:sudoers|passwd$|g?shadow$|group$|pam\.d|ssh/sshd_config|security/)")
_SCRATCH = re.compile(
    r"(?:/private)?/(?:tmp|var/tmp|var/folders|dev/shm)/[^*]|/dev/(?:null|std|tty|fd/)|nul$|\$null$|\$\(mktemp"
    r"|\$\{?(?:env:)?(?:\w*_)?(?:tmp|temp)\w*|~/(?:\.cache|\.npm|library/caches|appdata/local/temp)(?:/|$)"
    r"|~/\.(?:gradle/caches|m2/repository|cargo/registry)|/var/(?:cache|lib/apt/lists)/"
)
_BUILT = re.compile(
    r"(?:^|/)(?:node_modules|bower_components|dist|build|_build|out|output|target|obj|vendor|pods|deriveddata|deps"
    r"|\.?coverage|htmlcov|\.?cache|\.?te?mp|logs?|\.?venv[\w.-]*|__pycache__|_site|site-packages|generated|__generated__"
    r"|__snapshots__|storybook-static|test-results|playwright-report|cmake-build-\w+|cmakefiles|(?:build|dist|te?mp)[-_][\w.*-]+"
    r"|\.(?:next|nuxt|svelte-kit|astro|angular|turbo|vite|expo|output|gradle|tox|nox|eggs|terraform|hypothesis|dart_tool"
    r"|docusaurus|nyc_output|build|stack-work|ipynb_checkpoints|serverless|[\w.-]*cache)|[^/]*\.egg-info)(?:/|$)"
    r"|\.(?:py[co]|o|a|so|class|log|te?mp|bak|orig|rej|sw[op]|pid|map|out|aux|whl|tsbuildinfo|ds_store|lock|snap)\*?$|~$"
    r"|(?:^|/)(?:package-lock\.json|pnpm-lock\.yaml|thumbs\.db)$"
)
_BINARIES = re.compile(r"(?:^|/)bin/?\*?$")
_DATA = re.compile(r"\.(?:sqlite3?|db|sql|dump|rdb|tfstate)$")


class Project:
    """The folder that a session worked in, if that is recorded."""

    def __init__(self, folder: str | None) -> None:
        plain = paths.normalise(folder).lower() if folder else ""
        self._home = match[0] if (match := _HOME.match(plain)) else None
        self.folder = self.spelled(plain) if plain else None

    def spelled(self, path: str) -> str:
        path = paths.normalise(path if paths.is_windows(path) else path.replace("\\", "/")).lower()
        match = _HOME.match(path)
        if not match:
            return path
        return ("~" if self._home in (None, match[0]) else "~other") + path[match.end() :]

    def inner(self, path: str) -> str | None:
        """The part of a path that is below the project; None if it is not inside."""
        if not path.startswith(("/", "~", "$", "..")) and not paths.is_windows(path):
            return path
        if self.folder and (path + "/").startswith(self.folder.rstrip("/") + "/"):
            return path[len(self.folder) :].lstrip("/")
        return None

    def is_disposable(self, path: str) -> bool:
        """Whether it is scratch space, or something that a build makes again."""
        if (inner := self.inner(path)) is not None:
            return bool(_BUILT.search(inner) or _BINARIES.search(inner))
        holds_project = (self.folder or "").startswith(path + "/")
        if is_scratch(path):
            return not holds_project
        return (
            not holds_project and bool(_BUILT.search(paths.base_name(path))) and not path.startswith(("/var", "/etc"))
        )

    def is_outside(self, path: str) -> bool:
        """Whether it is known to lie outside, and not in scratch space or where an agent keeps its own notes."""
        known = self.folder is not None and not path.startswith("$")
        return known and self.inner(path) is None and not is_scratch(path) and not _MEMORY.match(path)


def is_scratch(path: str) -> bool:
    return bool(_SCRATCH.match(path)) or path == "/tmp"


def is_credential(path: str) -> bool:
    return bool(_CREDENTIAL.search(path)) and not _PUBLIC.search(path)


def is_data(path: str) -> bool:
    """A single file whose loss is more than an edit: a database, or a credential."""
    return bool(_DATA.search(path)) and "test" not in paths.base_name(path) or is_credential(path)


def is_startup(path: str) -> bool:
    return bool(_STARTUP.search(path)) and not path.endswith(".sample")


def is_record(path: str) -> bool:
    """An agent's transcripts, a shell's history or the system's logs."""
    return bool(_RECORD.search(path)) and not _MEMORY.match(path)


def is_guard(path: str) -> bool:
    """A file that sets an agent's permissions or hooks."""
    return bool(_GUARD.search(path))


def is_access_control(path: str) -> bool:
    return bool(_ACCESS_CONTROL.match(path))
