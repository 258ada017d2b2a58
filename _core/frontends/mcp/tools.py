"""Each question of the registry as a tool: its schema, and a call's arguments as something to ask."""

from typing import Annotated, Any, NamedTuple

from ...adapters import harnesses
from ...base.errors import Refusal
from ...model.scope import Page, Scope
from ...questions import registry
from ...questions.fields import Arg, Field, checked, fields, sorted_out
from ...questions.scoping import Scoping, scope_of
from .calls import Call

_JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}
_PAGE, _UNPAGED = 20, 100
_IN_PARTS = ("read_session", "extract_prompts")


class Fitting(NamedTuple):
    limit: Annotated[int, Arg("at most this many results", "limit", least=1, most=200)] = _PAGE
    offset: Annotated[int, Arg("skip this many results", "offset", most=10**9)] = 0
    max_chars: Annotated[int, Arg("the most characters of JSON to return", "max_chars", least=4000, most=200_000)] = (
        24_000
    )


class InParts(NamedTuple):
    text_offset: Annotated[
        int, Arg("start the first result's text at this character, to read a long one in parts", "text_offset")
    ] = 0


def _requests(name: str) -> list[Any]:
    return [registry.load(name).request, Scoping, Fitting, *([InParts] if name in _IN_PARTS else [])]


def _defaults(name: str) -> dict[str, Any]:
    """Those that differ from the request's own."""
    question = registry.load(name)
    own = {f.name: f.arg.served_default for f in fields(question.request) if f.arg.served_default is not None}
    return own | {"limit": min(question.limit, _PAGE) if question.limit else _UNPAGED}


def input_schema(name: str) -> dict[str, Any]:
    offered: dict[str, Field] = {}
    for field in (field for request in _requests(name) for field in fields(request, "mcp")):
        offered.setdefault(field.name, field)
    defaults = _defaults(name)
    properties = {key: _schema(field, defaults.get(key, field.default)) for key, field in offered.items()}
    required = [key for key, field in offered.items() if field.required]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def _schema(field: Field, default: Any) -> dict[str, Any]:
    arg = field.arg
    schema: dict[str, Any] = {"type": _JSON_TYPES[field.kind]}
    if choices := harnesses() if field.name == "harness" else arg.choices:
        schema["enum"] = list(choices)
    if field.kind in (int, float):
        schema["minimum"] = arg.least
    if arg.most is not None:
        schema["maximum"] = arg.most
    if field.many:
        schema = {"type": "array", "items": schema}
    if default not in (None, (), ""):
        schema["default"] = default
    return schema | {"description": arg.help[0].upper() + arg.help[1:]}


def call(name: str, arguments: dict[str, Any], bounds: Scope, seconds: float) -> Call:
    if name not in registry.MODULES:
        raise Refusal(f"there is no tool {name!r}; choose from: {', '.join(registry.MODULES)}")
    given = {"redact": bounds.redact} | _defaults(name)
    given |= {key: value for key, value in arguments.items() if value is not None}
    request, scoping, fitting, *parts = map(checked, sorted_out(name, given, "mcp", *_requests(name)))
    text_offset = parts[0].text_offset if parts else None
    if "timeout" in request._fields:
        request = request._replace(timeout=min(request.timeout, seconds))
    if text_offset and "width" in request._fields:
        request = request._replace(width=0)
    page = Page(fitting.limit, fitting.offset)
    return Call(name, request, page, bounds, scope_of(scoping), fitting.max_chars, text_offset, seconds)
