"""Keys and tokens that their own shape gives away, wherever they stand."""

import re
from collections.abc import Iterator
from functools import cache

from . import Found
from .values import generated, placeholder

# "@" stands for a letter or digit. The first shape that fits is taken.
_SHAPES = (
    ("token", "Anthropic OAuth token", r"sk-ant-o[ar]t\d\d-[\w-]{16,}+"),
    ("api_key", "Anthropic key", r"sk-ant-[\w-]{16,}+"),
    ("api_key", "OpenRouter key", r"sk-or-v1-@{20,}+"),
    ("api_key", "OpenAI key", r"sk-(?:proj|svcacct|admin)-[\w-]{16,}+"),
    ("api_key", "sk- key", r"sk-[\w-]{20,}+"),
    ("api_key", "Stripe key", r"[sr]k_(?:live|test|prod)_@{16,}+"),
    ("api_key", "sk_ key", r"sk_@{32,}+"),
    ("api_key", "webhook signing secret", r"whsec_@{24,}+"),
    ("api_key", "AWS access key id", r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}(?!@)"),
    ("api_key", "Google API key", r"AIza[\w-]{30,}+"),
    ("api_key", "Google OAuth client secret", r"GOCSPX-[\w-]{20,}+"),
    ("token", "Google OAuth token", r"ya29\.[\w-][\w.-]{20,}(?<!\.)"),
    ("api_key", "Alibaba Cloud access key id", r"LTAI@{16,20}(?!@)"),
    ("api_key", "Tencent Cloud secret id", r"AKID@{32}(?!@)"),
    ("api_key", "Volcengine access key id", r"AKLT@{40,}+"),
    ("api_key", "Groq key", r"gsk_@{40,}+"),
    ("api_key", "xAI key", r"xai-@{40,}+"),
    ("api_key", "Perplexity key", r"pplx-@{40,}+"),
    ("api_key", "NVIDIA key", r"nvapi-[\w-]{40,}+"),
    ("api_key", "Tavily key", r"tvly-(?:dev-|prod-)?@{24,}+"),
    ("api_key", "Pinecone key", r"pcsk_\w{40,}+"),
    ("api_key", "LangSmith key", r"lsv2_(?:pt|sk)_\w{32,}+"),
    ("api_key", "SendGrid key", r"SG\.[\w-]{16,32}\.[\w-]{32,}+"),
    ("api_key", "Twilio key", r"SK[0-9a-f]{32}(?!@)"),
    ("api_key", "Mailchimp key", r"[0-9a-f]{32}-us\d{1,2}(?!@)"),
    ("api_key", "Linear key", r"lin_(?:api|oauth)_@{32,}+"),
    ("api_key", "Postman key", r"PMAK-[0-9a-f]{24}-[0-9a-f]{34}"),
    ("api_key", "New Relic key", r"NRAK-[A-Z0-9]{27}"),
    ("api_key", "Supabase key", r"sb_secret_[\w-]{20,}+|sbp_[0-9a-f]{40}"),
    ("token", "GitHub token", r"gh[pousr]_@{30,}+|github_pat_\w{30,}+"),
    ("token", "GitLab token", r"gl(?:pat|dt|rt|ptt|cbt|oas)-[\w-]{20,}+(?:\.@{2}\.@{9})?"),
    ("token", "Slack token", r"(?:xoxe\.)?(?:xox[abeprs]|xapp)-(?:@|-){15,}+"),
    ("token", "Hugging Face token", r"hf_@{30,}+"),
    ("token", "Replicate token", r"r8_@{36,}+"),
    ("token", "npm token", r"npm_@{36,}+"),
    ("token", "PyPI token", r"pypi-Ag[\w-]{40,}+"),
    ("token", "RubyGems token", r"rubygems_[0-9a-f]{48}"),
    ("token", "Docker token", r"dckr_[po]at_[\w-]{20,}+"),
    ("token", "DigitalOcean token", r"do[por]_v1_[0-9a-f]{64}"),
    ("token", "Shopify token", r"shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32}"),
    ("token", "Square token", r"sq0(?:atp|csp)-[\w-]{22,}+"),
    ("token", "Databricks token", r"dapi[0-9a-f]{32}(?:-\d)?"),
    ("token", "Vault token", r"hv[sbr]\.[\w-]{24,}+"),
    ("token", "Terraform token", r"@{14}\.atlasv1\.[\w-]{40,}+"),
    ("token", "Doppler token", r"dp\.(?:pt|st|sa|ct)\.(?:[\w-]{1,35}\.)?@{40,}+"),
    ("token", "Grafana token", r"glsa_\w{40,}+"),
    ("token", "Atlassian token", r"ATATT3[\w-]{40,}+(?:=[0-9A-F]{8})?"),
    ("token", "Notion token", r"(?:ntn|secret)_@{43,}+"),
    ("token", "Figma token", r"figd_[\w-]{36,}+"),
    ("token", "Netlify token", r"nfp_@{36,}+"),
    ("token", "Pulumi token", r"pul-[0-9a-f]{40}"),
    ("token", "PlanetScale token", r"pscale_(?:tkn|pw|oauth)_[\w-]{32,}+"),
    ("token", "Tailscale key", r"tskey-[a-z]{3,8}-[\w-]{24,}+"),
    ("token", "Telegram bot token", r"(?:bot)?\d{8,10}:AA[\w-]{32,}+"),
    ("token", "Discord bot token", r"[MNO][\w-]{23,25}\.[\w-]{6}\.[\w-]{27,38}(?![\w-])"),
    ("private_key", "age identity", r"AGE-SECRET-KEY-1[A-Z0-9]{58}"),
    ("jwt", "JSON Web Token", r"eyJ[\w-]{8,}+\.[\w-]*+(?:\.[\w-]++){1,3}|eyJ[\w-]{8,}+\.eyJ[\w-]++"),
    ("", "base64 of JSON, passed over so that it is not tried again from within", r"eyJ[\w-]*+"),
)
_ALSO_WORDS = ("sk- key", "Discord bot token", "Vault token")
"""Shapes that a name made of words can have too."""
# A word starts here, or the letter before is the end of an escape: \n, %3D, or a terminal's colour code.
_START = r"(?:(?<!@)|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=[\[;]\dm)|(?<=[\[;]\d\dm))"
_IN_TOKENS = bytes(ord("a") if chr(c).isalnum() and c < 128 or c in b"_-.:=" else ord(" ") for c in range(256))
_SHORTEST = b"a" * 20


def _spelled(shape: str) -> str:
    return shape.replace("@", "[A-Za-z0-9]")


@cache
def _any_shape() -> re.Pattern[str]:
    """It has no groups, so that `re` can pass over a shape on its first letter."""
    return re.compile(_spelled(f"{_START}(?:{'|'.join(shape for _, _, shape in _SHAPES)})"), re.ASCII)


def find(text: str, lowered: bytes) -> Iterator[Found]:
    """Only unbroken runs of a token's length are looked at."""
    runs, end = lowered.translate(_IN_TOKENS) + b" ", 0
    while (start := runs.find(_SHORTEST, end)) >= 0:
        end = runs.index(b" ", start)
        for match in _any_shape().finditer(text, start, end):
            value = match[0]
            kind, what = next(row[:2] for row in _SHAPES if re.fullmatch(_spelled(row[2]), value, re.ASCII))
            if kind and (kind == "jwt" or not placeholder(value)) and (what not in _ALSO_WORDS or generated(value)):
                yield *match.span(), kind, what
