"""Keys and tokens that their own shape gives away, wherever they stand."""

import re
from collections.abc import Iterator
from functools import cache

from . import Found
from .values import generated, placeholder

# Kind, name, signs (a match holds one of them) and shape. "@" is a letter or digit. The first that fits is taken.
_SHAPES = (
    ("token", "Anthropic OAuth token", "sk-ant-o", r"sk-ant-o[ar]t\d\d-[\w-]{16,}"),
    ("api_key", "Anthropic key", "sk-ant-", r"sk-ant-[\w-]{16,}"),
    ("api_key", "OpenRouter key", "sk-or-v1-", r"sk-or-v1-@{20,}"),
    ("api_key", "OpenAI key", "sk-", r"sk-(?:proj|svcacct|admin)-[\w-]{16,}"),
    ("api_key", "sk- key", "sk-", r"sk-[\w-]{20,}"),
    ("api_key", "Stripe key", "k_live_ k_test_ k_prod_", r"[sr]k_(?:live|test|prod)_@{16,}"),
    ("api_key", "sk_ key", "sk_", r"sk_@{32,}"),
    ("api_key", "webhook signing secret", "whsec_", r"whsec_@{24,}"),
    ("api_key", "AWS access key id", "AKIA ASIA ABIA ACCA", r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}(?!@)"),
    ("api_key", "Google API key", "AIza", r"AIza[\w-]{30,}"),
    ("api_key", "Google OAuth client secret", "GOCSPX-", r"GOCSPX-[\w-]{20,}"),
    ("token", "Google OAuth token", "ya29.", r"ya29\.[\w-][\w.-]{20,}(?<!\.)"),
    ("api_key", "Alibaba Cloud access key id", "LTAI", r"LTAI@{16,20}(?!@)"),
    ("api_key", "Tencent Cloud secret id", "AKID", r"AKID@{32}(?!@)"),
    ("api_key", "Volcengine access key id", "AKLT", r"AKLT@{40,}"),
    ("api_key", "Groq key", "gsk_", r"gsk_@{40,}"),
    ("api_key", "xAI key", "xai-", r"xai-@{40,}"),
    ("api_key", "Perplexity key", "pplx-", r"pplx-@{40,}"),
    ("api_key", "NVIDIA key", "nvapi-", r"nvapi-[\w-]{40,}"),
    ("api_key", "Tavily key", "tvly-", r"tvly-(?:dev-|prod-)?@{24,}"),
    ("api_key", "Pinecone key", "pcsk_", r"pcsk_\w{40,}"),
    ("api_key", "LangSmith key", "lsv2_", r"lsv2_(?:pt|sk)_\w{32,}"),
    ("api_key", "SendGrid key", "SG.", r"SG\.[\w-]{16,32}\.[\w-]{32,}"),
    ("api_key", "Twilio key", "SK", r"SK[0-9a-f]{32}(?!@)"),
    ("api_key", "Mailchimp key", "-us", r"[0-9a-f]{32}-us\d{1,2}(?!@)"),
    ("api_key", "Linear key", "lin_", r"lin_(?:api|oauth)_@{32,}"),
    ("api_key", "Postman key", "PMAK-", r"PMAK-[0-9a-f]{24}-[0-9a-f]{34}"),
    ("api_key", "New Relic key", "NRAK-", r"NRAK-[A-Z0-9]{27}"),
    ("api_key", "Supabase key", "sb_secret_ sbp_", r"sb_secret_[\w-]{20,}|sbp_[0-9a-f]{40}"),
    ("token", "GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", r"gh[pousr]_@{30,}|github_pat_\w{30,}"),
    (
        "token",
        "GitLab token",
        "glpat- gldt- glrt- glptt- glcbt- gloas-",
        r"gl(?:pat|dt|rt|ptt|cbt|oas)-[\w-]{20,}(?:\.@{2}\.@{9})?",
    ),
    ("token", "Slack token", "xox xapp-", r"(?:xoxe\.)?(?:xox[abeprs]|xapp)-(?:@|-){15,}"),
    ("token", "Hugging Face token", "hf_", r"hf_@{30,}"),
    ("token", "Replicate token", "r8_", r"r8_@{36,}"),
    ("token", "npm token", "npm_", r"npm_@{36,}"),
    ("token", "PyPI token", "pypi-Ag", r"pypi-Ag[\w-]{40,}"),
    ("token", "RubyGems token", "rubygems_", r"rubygems_[0-9a-f]{48}"),
    ("token", "Docker token", "dckr_", r"dckr_[po]at_[\w-]{20,}"),
    ("token", "DigitalOcean token", "_v1_", r"do[por]_v1_[0-9a-f]{64}"),
    ("token", "Shopify token", "shp", r"shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32}"),
    ("token", "Square token", "sq0", r"sq0(?:atp|csp)-[\w-]{22,}"),
    ("token", "Databricks token", "dapi", r"dapi[0-9a-f]{32}(?:-\d)?"),
    ("token", "Vault token", "hv", r"hv[sbr]\.[\w-]{24,}"),
    ("token", "Terraform token", ".atlasv1.", r"@{14}\.atlasv1\.[\w-]{40,}"),
    ("token", "Doppler token", "dp.", r"dp\.(?:pt|st|sa|ct)\.(?:[\w-]{1,35}\.)?@{40,}"),
    ("token", "Grafana token", "glsa_", r"glsa_\w{40,}"),
    ("token", "Atlassian token", "ATATT3", r"ATATT3[\w-]{40,}(?:=[0-9A-F]{8})?"),
    ("token", "Notion token", "ntn_ secret_", r"(?:ntn|secret)_@{43,}"),
    ("token", "Figma token", "figd_", r"figd_[\w-]{36,}"),
    ("token", "Netlify token", "nfp_", r"nfp_@{36,}"),
    ("token", "Pulumi token", "pul-", r"pul-[0-9a-f]{40}"),
    ("token", "PlanetScale token", "pscale_", r"pscale_(?:tkn|pw|oauth)_[\w-]{32,}"),
    ("token", "Tailscale key", "tskey-", r"tskey-[a-z]{3,8}-[\w-]{24,}"),
    ("token", "Telegram bot token", ":AA", r"(?:bot)?\d{8,10}:AA[\w-]{32,}"),
    ("token", "Discord bot token", ".", r"[MNO][\w-]{23,25}\.[\w-]{6}\.[\w-]{27,38}(?![\w-])"),
    ("private_key", "age identity", "AGE-SECRET-KEY-1", r"AGE-SECRET-KEY-1[A-Z0-9]{58}"),
    ("jwt", "JSON Web Token", "eyJ", r"eyJ[\w-]{8,}(?:\.[\w-]*(?:\.[\w-]+){1,3}|\.eyJ[\w-]+)?"),
)
_BY_SIGN = [(sign, kind, what, shape) for kind, what, signs, shape in _SHAPES for sign in signs.split()]
_ALSO_WORDS = ("sk- key", "Discord bot token", "Vault token")
"""Shapes that a name made of words can have too."""
# A word starts here, or the letter before is the end of an escape: \n, \u00e9, %3D, or a terminal's colour code.
_START = r"(?:(?<!@)|(?<=\\[nrt])|(?<=\\u[0-9a-fA-F]{4})|(?<=%[0-9A-F]{2})|(?<=[\[;]\dm)|(?<=[\[;]\d\dm))"
_IN_TOKENS = bytes(ord("a") if chr(c).isalnum() and c < 128 or c in b"_-.:=" else ord(" ") for c in range(256))
_SHORTEST = b"a" * 20


@cache
def _pattern(shape: str) -> re.Pattern[str]:
    return re.compile(f"{_START}(?:{shape})".replace("@", "[A-Za-z0-9]"), re.ASCII)


def find(text: str, lowered: bytes) -> Iterator[Found]:
    """Only unbroken runs of a token's length are looked at."""
    runs = list(_runs(lowered))
    held = " ".join([text[start:end] for start, end in runs])
    for sign, kind, what, shape in [entry for entry in _BY_SIGN if entry[0] in held] if runs else ():
        for start, end in runs:
            for match in _pattern(shape).finditer(text, start, end) if text.find(sign, start, end) >= 0 else ():
                if _is_real(match[0], kind, what):
                    yield *match.span(), kind, what


def _runs(lowered: bytes) -> Iterator[tuple[int, int]]:
    marked, end = lowered.translate(_IN_TOKENS) + b" ", 0
    while (start := marked.find(_SHORTEST, end)) >= 0:
        end = marked.index(b" ", start)
        yield start, end


def _is_real(value: str, kind: str, what: str) -> bool:
    """A JWT's shape also takes in plain base64 of JSON, so that a long run of it is not tried again from within."""
    if kind == "jwt":
        return "." in value
    return not placeholder(value) and (what not in _ALSO_WORDS or generated(value))
