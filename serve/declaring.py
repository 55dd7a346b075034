"""How a method becomes an operation, from which its route, its client and its tool are made.

Its parameters are the request, its return type is the result, and its docstring describes both.
"""

import inspect
import pkgutil
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, Literal, TypeVar, cast

import msgspec

from wiki_build.answering.scope import Scope
from wiki_build.errors import ForbiddenError

if TYPE_CHECKING:
    from serve.local import Wiki

F = TypeVar("F", bound=Callable[..., Any])
Arguments = dict[str, Any]
# One text stands for a list of one.
Several = str | Iterable[str]
Environment = Mapping[str, str] | None
REQUIRED = inspect.Parameter.empty
# A parameter of this name is no field. It is called with each step, which HTTP sends as an event.
ON_STEP = "on_step"
# One of this name holds a file's bytes. They are the whole body, and the others go in the query.
DATA = "data"


def as_tuple(given: Several) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def as_texts(environment: Environment) -> dict[str, str]:
    return {name: str(value) for name, value in (environment or {}).items()}


# Where Python takes more than JSON does: the type in JSON, and the way to it.
_IN_JSON: dict[Any, tuple[Any, Callable[[Any], Any]]] = {
    Several: (tuple[str, ...], as_tuple),
    Environment: (dict[str, str] | None, as_texts),
    bool: (bool, bool),
}


@dataclass(frozen=True)
class Field:
    name: str
    # As it is in JSON.
    type: Any
    default: Any
    description: str


@dataclass(frozen=True)
class Tool:
    """How agents are offered an operation. The tool has its name, description and fields."""

    # It gets the result, and then any fields that it names. With none, the agent gets JSON.
    text: Callable[..., str] | None = None
    # Fields that the tool does without.
    omit: tuple[str, ...] = ()
    # Lists of which it takes one item, and what it calls that.
    single: Mapping[str, str] = field(default_factory=dict)
    # The default and the highest value of the field `limit`.
    limit: tuple[int, int] | None = None
    # Whether its text comes in parts.
    is_long: bool = False
    # Whether it saves something for a caller who may write, without being asked to.
    may_write: bool = False
    # Whether it is listed only to an agent that asks for all tools.
    is_rare: bool = False
    # A function of `serve.mcp.tools`, for a tool that takes other arguments or makes several calls.
    function: str = ""


@dataclass(kw_only=True)
class Operation:
    """Decorates a method of `WikiReader`, which from then on goes through `perform`."""

    method: Literal["GET", "POST"] = "POST"
    # It is served at /api/ROUTE, or else under its own name.
    route: str = ""
    # What a query string calls the fields that it calls otherwise.
    query_names: Mapping[str, str] = field(default_factory=dict)
    # The key under which JSON has a result that is a list.
    key: str = ""
    writes: bool = False
    needs_all_folders: bool = False
    tool: Tool | None = field(default_factory=Tool)

    def __call__(self, run: F) -> F:
        # The method as it was written. Only a wiki on this machine runs it.
        self.run: Callable[..., Any] = run
        self.name = run.__name__
        self.path = f"/api/{self.route or self.name}"
        self.description, _, self._args = (inspect.getdoc(run) or "").partition("\n\nArgs:\n")
        _, *parameters = inspect.signature(run).parameters.values()
        self.signature = inspect.signature(run).replace(parameters=parameters)
        self.streams = ON_STEP in self.signature.parameters
        self.takes_file = DATA in self.signature.parameters

        @wraps(run)
        def perform(wiki: Performer, /, *positional: Any, **named: Any) -> Any:
            return wiki.perform(self, self.bind(*positional, **named))

        vars(perform)["operation"] = self
        return cast(F, perform)

    @property
    def tool_name(self) -> str | None:
        return (self.tool.function or self.name) if self.tool else None

    @cached_property
    def fields(self) -> list[Field]:
        described = dict(re.findall(r"(?m)^    (\w+): (.*(?:\n {5}.*)*)", self._args))
        parameters = (
            p for p in self.signature.parameters.values() if p.name not in (ON_STEP, DATA)
        )
        return [_field(each, described.get(each.name, "")) for each in parameters]

    @cached_property
    def result(self) -> Any:
        """A type that is slow to import is declared by its full name, in quotes."""
        declared = self.signature.return_annotation
        return pkgutil.resolve_name(declared) if isinstance(declared, str) else declared

    @cached_property
    def reply(self) -> Any:
        """The type of the JSON that the route sends."""
        if not self.key:
            return self.result
        return msgspec.defstruct(self.key.title(), [(self.key, self.result)])

    def is_open_to(self, scope: Scope) -> bool:
        is_too_narrow = self.needs_all_folders and scope.folders is not None
        return not (is_too_narrow or (self.writes and scope.is_read_only))

    def require(self, scope: Scope) -> None:
        if self.writes:
            scope.require_writing()
        if not self.is_open_to(scope):
            raise ForbiddenError(
                f"`{self.name}` concerns the whole wiki. Use a token that has all folders."
            )

    def bind(self, *positional: Any, **named: Any) -> Arguments:
        """Each argument by name, in a form that JSON has."""
        bound = self.signature.bind(*positional, **named)
        bound.apply_defaults()
        for name, parameter in self.signature.parameters.items():
            if parameter.annotation in _IN_JSON:
                bound.arguments[name] = _IN_JSON[parameter.annotation][1](bound.arguments[name])
        return dict(bound.arguments)

    def call(self, method: Callable[..., Any], arguments: Arguments) -> Any:
        """The reverse of `bind`."""
        bound = self.signature.bind_partial()
        bound.arguments.update(arguments)
        bound.apply_defaults()
        return method(*bound.args, **bound.kwargs)


class Performer(ABC):
    """What has operations among its methods."""

    @abstractmethod
    def perform(self, operation: Operation, arguments: Arguments) -> Any:
        """Run an operation here, or have a server run it."""

    @property
    def _local(self) -> "Wiki":
        raise TypeError("Only a Wiki runs the body of an operation.")


def _field(parameter: inspect.Parameter, description: str) -> Field:
    kind: Any = parameter.annotation
    default = parameter.default
    if parameter.kind is parameter.VAR_POSITIONAL:
        kind, default = tuple[kind, ...], ()
    elif kind in _IN_JSON:
        kind = _IN_JSON[kind][0]
    return Field(parameter.name, kind, default, " ".join(description.split()))
