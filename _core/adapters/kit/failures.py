"""Telling a quota stop from any other failed model request."""

import re

_QUOTA = (
    r"\b(?:429|402)\b|quota|rate.?limit|usage.?limit|credit|billing|resource.?exhausted|too many requests"
    r"|insufficient.(?:balance|funds)|(?:hit|reached) your .{0,30}limit|limit (?:reached|exceeded)|out of .{0,12}usage"
    r"|余额不足|额度|配额|限流"
)
_NOT_QUOTA = r"context.(?:length|window|limit)|prompt is too long"


def failure_ending(text: str, http_status: int | None = None) -> str:
    """The ending that a failed request gives. Pass only the text and codes of a record known to be an error."""
    if http_status in (402, 429):
        return "quota"
    if http_status and http_status >= 500 or re.search(_NOT_QUOTA, text, re.IGNORECASE):
        return "net_error"
    return "quota" if re.search(_QUOTA, text, re.IGNORECASE) else "net_error"
