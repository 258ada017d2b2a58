"""What is, and what is not, taken for a secret."""

import ast
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from _core.adapters.kit.values import flatten
from _core.base.secrets import MASK, hide, mask, masked_forms, spans
from _core.base.text import brief, clip, tail
from _core.model.rows import GAP, shortened
from secret_samples import ANTHROPIC, CAPITALS, GITHUB, HEX, JWT, KEY_LINES, PASSWORD, PEM, armour, b64, noise
from support import ROOT

SHAPED = [
    ("api_key", ANTHROPIC),
    ("token", GITHUB),
    ("jwt", JWT),
    ("api_key", "AK" + "IA" + noise(16, CAPITALS)),
    ("api_key", "SG." + noise(22) + "." + noise(43)),
    ("token", "xox" + f"b-{noise(12, '123')}-{noise(24)}"),
    ("token", noise(10, "123") + ":AA" + noise(33)),
    ("token", "M" + noise(25) + "." + noise(6) + "." + noise(38)),
    ("private_key", "AGE-SECRET-" + "KEY-1" + noise(58, CAPITALS)),
    *(
        ("api_key", start + noise(48))
        for start in ["sk-", "sk-proj-", "sk_live_", "gsk_", "xai-", "pplx-", "nvapi-", "whsec_", "AIza"]
    ),
    *(("api_key", start + noise(32, HEX)) for start in ["sk-", "sk-or-v1-", "SK", "AKID"]),
    *(
        ("token", start + noise(48))
        for start in ["github_pat_", "glpat-", "hf_", "npm_", "pypi-Ag", "ya29.", "hvs.", "dckr_pat_", "ntn_"]
    ),
]
VALUE = noise(32, HEX)
PLACED = [
    ("url_password", "postgres://app:{}@db.internal:5432/shop", PASSWORD),
    ("url_password", "redis://:{}@cache", "p@ss" + "w0rd"),
    ("url_password", "smtp://me@example.com:{}@mail.example.com", "letmein"),
    ("token", "git clone https://{}@git.example.com/a.git", VALUE),
    ("token", "curl -H 'Authorization: Bearer {}' https://example.com", VALUE),
    ("token", '{{"Authorization": "Token {}"}}', VALUE),
    ("password", "Authorization: Basic {}", b64("app:" + PASSWORD)),
    ("password", '{{"auth": "{}"}}', b64("app:" + PASSWORD)),
    ("token", "Cookie: {}", f"sid={VALUE}; theme=dark"),
    ("token", "https://hooks.slack.com/services/{}", f"T{noise(9)}/B{noise(9)}/{noise(24)}"),
    ("token", "https://example.com/a?access_token={}&page=2", VALUE),
    ("password", "curl -s -u admin:{} https://example.com", "hunter" + "22"),
    ("password", "mysql -u root -p{} shop", "hunter" + "22"),
    ("password", "CREATE USER app IDENTIFIED BY '{}';", PASSWORD),
    ("password", "machine example.com\n  login me\n  password {}\n", "letmein"),
    ("password", "DB_PASSWORD={}\nDB_PORT=5432", "letmein"),
    ("password", "export PGPASSWORD='{}' && psql", PASSWORD),
    ("password", "SMTP_PASS={} ./send", PASSWORD),
    ("password", "db:\n  password: {}\n  port: 5432", "letmein"),
    ("password", "- name: DB_PASSWORD\n  value: {}\n", PASSWORD),
    ("password", '{{"user": "a", "password": "{}", "b": 1}}', "correct horse battery staple"),
    ("password", r"{{\"password\":\"{}\"}}", PASSWORD),
    ("password", "Server=db;Password={};Encrypt=true", "letmein"),
    ("password", "<password>{}</password>", "letmein"),
    ("password", "login --password {} --verbose", PASSWORD),
    ("password", "login --password={}", "letmein"),
    ("password", "the password is {}.", "hunter" + "22"),
    ("password", "**Password:** `{}`", PASSWORD),
    ("password", "数据库密码是{}，请连接", PASSWORD),
    ("password", "password：{}。", PASSWORD),
    ("api_key", "aws_secret_access_key = {}", noise(19) + "/" + noise(20)),
    ("api_key", 'api_key: str = "{}"', VALUE),
    ("api_key", "const c = {{ apiKey: '{}' }};", VALUE),
    ("api_key", "x-api-key: {}", VALUE),
    ("api_key", "my API key is {}", VALUE),
    ("api_key", "MAPS_KEY={}", VALUE),
    ("api_key", "SECRET_KEY_BASE={}", noise(128, HEX)),
    ("api_key", "AccountKey={};EndpointSuffix=example.net", noise(86) + "=="),
    ("secret", "JWT_SECRET={}", "very-long-phrase"),
    ("secret", "'client_secret' => '{}',", VALUE),
    ("token", 'os.environ["SERVICE_TOKEN"] = "{}"', VALUE),
    ("token", "//registry.example.com/:_authToken={}", "-".join(noise(n, HEX) for n in (8, 4, 4, 4, 12))),
]
HARMLESS = f"""
password = request.form["password"]
password = getpass()
connect(user=user, password=password)
connect(password=self.password1, token=args.token)
def login(password: str, api_key: Optional[str] = None, token: Token2 = None):
  password: string;
  password: z.string().min(8),
if password == "":
def sign(private_key: Ed25519PrivateKey, data: bytes):
{{number:!0,password:!0,range:!0,search:!0}}
"password": "string?",
META_KEY = "io.modelcontextprotocol/clientInfo"
password = input("Password: ")
print("password: " + password + " done")
"password": "Enter your password",
PASSWORD_FIELD = "password"
PASSWORD = "DB_PASSWORD"
API_KEY = os.environ.get("API_KEY")
API_KEY=your-api-key-here
API_KEY=<your key>
API_KEY=${{API_KEY}}
DB_PASSWORD=$DB_PASSWORD
DB_PASSWORD=changeme
DB_PASSWORD=
token: ${{{{ secrets.GITHUB_TOKEN }}}}
password: "{{{{ vault_password }}}}"
password: ********
OPENAI_API_KEY=sk-{"x" * 40}
OPENAI_API_KEY=sk-...
key sk-ant-your-key-goes-here-please
Authorization: Bearer $TOKEN
Authorization: Bearer YOUR_ACCESS_TOKEN
Use Bearer authentication or Basic authentication
postgres://user:password@localhost/db
postgres://user:${{PASSWORD}}@localhost/db
https://example.com:8080?to=me@example.com
ssh://git@example.com:22/a.git
PWD=/home/dev/shop2
private_key: /etc/ssl/private/site2024.key
password_file: /run/secrets/db1
/etc/passwd:root1234
max_tokens: 4096
input_tokens: 123456789012
next_page_token: {VALUE}
cache_key: {VALUE}
PUBLIC_KEY={VALUE}
key: {VALUE}
commit {noise(40, HEX)}
sha256: {noise(64, HEX)}
"integrity": "sha512-{noise(86)}=="
call toolu_{noise(24)} in 0199a213-81c0-7800-8aa1-bbab2a035a53
/home/dev/.claude/projects/-home-dev-sk-learn-experiments-2024/a.jsonl
task-{noise(32)}
--- PASS: TestLogin2024 (0.01s)
SyntaxError: Unexpected token: identifier
The password is required, and the token is invalid.
use the --password option or --token flag
credentials: "same-origin"
docker run -u 1000:1000 -p 80:80 mysql
if line.startswith("{armour("BEGIN")}"): return line.endswith("{armour("END")}")
""".strip().split("\n")
IDS = {"ids": lambda value: value[:12]}


@pytest.mark.parametrize(("kind", "secret"), SHAPED, **IDS)
@pytest.mark.parametrize(
    "frame", ["{}", "密钥{}请保存", 'say "{}".', r"one\n{}\ntwo", "\x1b[32m{}\x1b[0m", "\ud800İ {}"]
)
def test_a_vendors_shape_is_masked_wherever_it_stands(kind, secret, frame):
    assert mask(frame.format(secret)) == frame.format(f"[REDACTED:{kind}]")


@pytest.mark.parametrize(("kind", "frame", "secret"), PLACED, **IDS)
def test_a_place_or_a_name_gives_a_secret_away(kind, frame, secret):
    shown = mask(frame.format(secret))
    assert shown == frame.format(f"[REDACTED:{kind}]")
    assert not spans(shown)


@pytest.mark.parametrize("text", HARMLESS, **IDS)
def test_code_placeholders_hashes_ids_and_paths_stay(text):
    assert mask(text) == text


def test_a_format_string_is_no_password():
    assert not spans("user_pass = '%s:%s' % (user, password)")


@pytest.mark.parametrize("escape", ["\\n", "\\u5bc6", "%3D", "\x1b[31m"])
def test_a_key_is_masked_right_after_an_escape(escape):
    assert mask(f"a{escape}{GITHUB}") == f"a{escape}[REDACTED:token]"


def test_our_own_flattening():
    text = flatten({"env": {"password": "letmein", "apiKey": VALUE, "region": "north"}})
    assert mask(text) == "password: [REDACTED:password]\napiKey: [REDACTED:api_key]\nregion: north"


@pytest.mark.parametrize(
    "written",
    [
        PEM,
        PEM.replace("\n", "\r\n"),
        PEM.replace("\n", " "),
        json.dumps(PEM),
        json.dumps(json.dumps(PEM)),
        "\n".join(f"{number:6}→{line}" for number, line in enumerate(PEM.split("\n"), 1)),
        "\n".join(f'    "{line}\\n" +' for line in PEM.split("\n")),
        PEM.replace("\n", f"\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,{noise(32, HEX)}\n\n", 1),
    ],
    ids=["plain", "crlf", "one line", "json", "json twice", "numbered", "source", "encrypted"],
)
@pytest.mark.parametrize("part", [slice(None), slice(400), slice(-400, None)], ids=["whole", "start", "end"])
def test_private_keys(written, part):
    shown = mask(f"Before it.\n{written[part]}\nAfter it, the text goes on.")
    assert shown.startswith("Before it.") and shown.endswith("After it, the text goes on.")
    assert shown.count("[REDACTED:private_key]") == 1
    assert not any(line[at : at + 10] in shown for line in KEY_LINES for at in range(len(line) - 9))


def test_a_named_value_is_masked_where_the_text_repeats_it():
    assert PASSWORD not in mask(f"I tried {PASSWORD} first.\nDB_PASSWORD={PASSWORD}")


EVERY = [(frame.format(secret), secret) for _, frame, secret in PLACED] + [(s, s) for _, s in SHAPED[:4]]


@given(
    st.lists(st.sampled_from([text for text, _ in EVERY] + HARMLESS + [PEM]), max_size=8),
    st.sampled_from(["\n", " ", "，"]),
)
def test_masking_twice_changes_nothing(texts, glue):
    once = mask(glue.join(texts))
    assert mask(once) == once


@given(st.sampled_from([PEM, *(text for text, _ in EVERY)]), st.data())
def test_a_secret_is_still_found_when_texts_are_tried_as_one(text, data):
    others = st.sampled_from([*HARMLESS, *(frame.format("xxxx") for _, frame, _ in PLACED)])
    before, after = data.draw(others), data.draw(others)
    before = before[: data.draw(st.integers(0, len(before)))]
    assert text in masked_forms([before, text, after[data.draw(st.integers(0, len(after))) :]])


@pytest.mark.parametrize(("text", "secret"), [*EVERY, (PEM, KEY_LINES[0])], **IDS)
def test_no_cut_exposes_a_secret(text, secret):
    text = f"see\n{text}\nand then some more"
    for width in range(1, len(text) + 1):
        for shown in (clip(text, width), brief(text, width), brief(brief(text, width + 9), width)):
            assert secret[:6] not in mask(shown), shown
        assert secret[:6] not in shortened(text, width, True)["text"]


@pytest.mark.parametrize("filler", [300, 40_000])
@pytest.mark.parametrize(
    "secret", [PEM, f"password: {PASSWORD}", "x" * 90 + f"={GITHUB}"], ids=["pem", "named", "glued"]
)
def test_a_shortened_text_keeps_both_ends_and_no_part_of_a_secret(secret, filler):
    text = f"first\n{secret}\n{'. ' * filler}\n{secret}\n2 failed"
    for width in range(80, 330, 7):
        shown = shortened(text, width, True)["text"]
        assert shown.startswith("first") and shown.endswith("2 failed") and GAP in shown and len(shown) <= width
        assert not any(part[:6] in shown or part[-6:] in shown for part in (PASSWORD, GITHUB[4:], *KEY_LINES[:-1]))
        assert shown.count("[RED") == len(re.findall(MASK, shown))


def test_a_cut_never_splits_a_word_that_could_be_a_secret():
    bare = noise(32, HEX)
    text = "=" * 50 + bare + "=" * 50
    for at in range(51, 82):
        for shown in (mask(text, 0, at), mask(text, at), clip(text, at), tail(text, at)):
            assert shown.strip("=…") in ("", bare)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ssh ACME  Corp.internal", "ssh [REDACTED:text].internal"),
        ("for Acme…", "for [REDACTED:text]…"),
        ("…corp said", "…[REDACTED:text] said"),
        ("İ [REDACTED:token] token", "İ [REDACTED:token] [REDACTED:text]"),
    ],
)
def test_chosen_texts_are_hidden_in_any_case_and_in_part(text, expected):
    assert hide(text, ["Acme Corp", "token", " "]) == expected


def test_no_pattern_is_possessive_or_atomic():
    """Python 3.11.2, which Debian 12 ships, matches them wrongly."""
    for path in (ROOT / "_core/base").rglob("*.py"):
        strings = [node.value for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Constant)]
        assert not [s for s in strings if isinstance(s, str) and re.search(r"\(\?>|[\])sSwd][*+?]\+|[\d,]\}\+", s)], (
            path
        )


HOSTILE = [
    *("sk-", "eyJ-", "eyJaaaaaaaaa.", "a", "://a:", "://", "password=", 'password="', "token:", "key ", "Bearer "),
    *("curl ", "mysql ", "Cookie: a=", "密码是", "--token ", "ya29.", "password=a.", " "),
    *(armour("BEGIN"), armour("END"), armour("BEGIN") + "1" * 31 + " ", "1" * 40 + " x" + armour("END")),
]


@pytest.mark.parametrize("piece", HOSTILE, **IDS)
def test_hostile_text_is_got_through(piece):
    """A rule that backtracks, or that rescans the rest from each start, does not finish this."""
    text = piece * (60_000 // len(piece)) + f"\n! {GITHUB}"
    assert mask(text).endswith("! [REDACTED:token]")
