"""The fields of a request. Each is described once, for the command line, MCP, the panel and Python alike."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, get_args, get_origin, get_type_hints

from ..base.errors import Refusal

Frontend = Literal["cli", "mcp", "panel", "python"]
R = TypeVar("R")

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "a text"}


class Arg(NamedTuple):
    """The annotation of a field: `context: Annotated[int, Arg("characters on each side")] = 80`."""

    help: str
    flag: str = ""
    """Its spellings on the command line, if not `--name`. A word in capitals makes it positional."""
    metavar: str = ""
    """What the command line's help calls the value. "A,B" also lets one flag take a list with commas."""
    choices: Collection[str] = ()
    aliases: Mapping[str, str] = {}
    """Other words for some of the choices."""
    least: float = 0
    most: float | None = None
    one_of: str = ""
    """Of the fields that share this name, only one may be given."""
    query: str = ""
    """Its name in a panel's address, if that differs."""
    served_default: Any = None
    """Its default in an MCP call, if that differs."""
    only: tuple[Frontend, ...] = get_args(Frontend)
    reads_path: bool = False
    """It names a file that the question reads, so a server checks it against its bounds."""


class Field(NamedTuple):
    name: str
    arg: Arg
    kind: type
    """Of the value, or of each item."""
    many: bool
    optional: bool
    required: bool
    default: Any

    @property
    def flags(self) -> list[str]:
        return self.arg.flag.split() or ["--" + self.name.replace("_", "-")]

    @property
    def positional(self) -> bool:
        return not self.flags[0].startswith("-")


Refs = Annotated[Sequence[str], Arg("only these sessions", "REF", query="ref")]
Ref = Annotated[str, Arg("harness:id, an id, a prefix of either, or a transcript's path", "REF")]


class Nothing(NamedTuple):
    """The request of a question that takes only a scope."""


def fields(request: type, frontend: Frontend | None = None) -> list[Field]:
    """The fields of a request's type, or those that one frontend offers."""
    return [field for field in _described(request) if frontend is None or frontend in field.arg.only]


@cache
def _described(request: Any) -> list[Field]:
    defaults, described = request._field_defaults, []
    for name, annotation in get_type_hints(request, include_extras=True).items():
        hint, arg = get_args(annotation)
        inner = get_args(hint) or (hint,)
        many = get_origin(hint) is Sequence
        described.append(
            Field(name, arg, inner[0], many, type(None) in inner, name not in defaults, defaults.get(name))
        )
    return described


def checked(request: R) -> R:
    """The request with each choice in its own spelling. A value of the wrong type or range is refused."""
    described = fields(type(request))
    values = [_value(field, getattr(request, field.name)) for field in described]
    groups: dict[str, list[str]] = {}
    for field, value in zip(described, values, strict=True):
        if field.arg.one_of and value != field.default:
            groups.setdefault(field.arg.one_of, []).append(field.flags[0])
    for flags in groups.values():
        if len(flags) > 1:
            raise Refusal(f"give only one of {' and '.join(flags)}")
    return type(request)(*values)


def _value(field: Field, value: Any) -> Any:
    if value is None and field.optional:
        return None
    if not field.many:
        return _item(field, value)
    if isinstance(value, str) and field.arg.metavar == "A,B" and field.arg.choices:
        value = value.split(",")
    if not isinstance(value, list | tuple):
        raise Refusal(f"{field.name} takes a list, not {value!r:.60}")
    if field.required and not value:
        raise Refusal(f"{field.name} is empty; give at least one")
    return tuple(_item(field, item) for item in value)


def _item(field: Field, value: Any) -> Any:
    arg = field.arg
    if field.kind is str and hasattr(value, "__fspath__"):
        value = value.__fspath__()
    if type(value) is not field.kind and (field.kind, type(value)) != (float, int):
        raise Refusal(f"{field.name} takes {_KINDS[field.kind]}, not {value!r:.60}")
    if field.kind in (int, float) and not (arg.least <= value and (arg.most is None or value <= arg.most)):
        allowed = f"{arg.least:g} or more" if arg.most is None else f"{arg.least:g} to {arg.most:g}"
        raise Refusal(f"{field.flags[0]} cannot be {value}; give {allowed}")
    if not arg.choices:
        return value
    word = value.strip().lower()
    word = arg.aliases.get(word, word)
    if word not in arg.choices:
        raise Refusal(f"{field.flags[0]} has no value {value!r}; choose from: {', '.join(arg.choices)}")
    return word


def sorted_out(name: str, values: Mapping[str, Any], frontend: Frontend, *requests: Any) -> list[Any]:
    """One request of each type, from the named arguments of a call. A name that two types have goes to the first."""
    owners = {field.name: request for request in reversed(requests) for field in fields(request, frontend)}
    if unknown := values.keys() - owners.keys():
        raise Refusal(f"there is no argument {min(unknown)!r}; {name} takes: {', '.join(reversed(owners))}")
    for field in (field for request in requests for field in fields(request)):
        if field.required and field.name not in values:
            raise Refusal(f"{name} needs {field.name}: {field.arg.help}")
    return [request(**{key: values[key] for key in values if owners[key] is request}) for request in requests]
