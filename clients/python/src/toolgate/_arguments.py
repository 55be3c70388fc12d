"""A function's arguments by name, as a policy sees them."""

import inspect
import json
from collections.abc import Callable, Collection
from typing import Any

from toolgate import _errors as errors
from toolgate import _values as values
from toolgate._gate import replacement
from toolgate.v1.decision_pb2 import DecideResponse

_UNSENDABLE = (TypeError, ValueError, RecursionError)


class Parameters:
    """What a tool's signature says, worked out once."""

    def __init__(self, tool: Callable[..., Any], exclude: Collection[str]) -> None:
        self.signature = inspect.signature(tool)
        declared = self.signature.parameters
        self.exclude = {exclude} if isinstance(exclude, str) else set(exclude)
        if unknown := self.exclude - declared.keys():
            raise TypeError(f"cannot exclude {', '.join(sorted(unknown))}: the tool has no such parameter")
        self.exclude |= {"self", "cls"} & set(list(declared)[:1])
        self.keywords = next((name for name, p in declared.items() if p.kind is p.VAR_KEYWORD), "")
        self.names = declared.keys()
        self.defaults = {name: p.default for name, p in declared.items() if p.default is not p.empty}
        self.positional = [name for name, p in declared.items() if p.kind is p.POSITIONAL_OR_KEYWORD]
        self.is_simple = all(p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) for p in declared.values())

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """Gives each parameter's value. Most calls are spared Signature.bind, which is slow."""
        if self.is_simple:
            given = dict(zip(self.positional, args, strict=False), **kwargs) if args else kwargs
            arguments = self.defaults | given
            if len(given) == len(args) + len(kwargs) and arguments.keys() == self.names:
                return arguments
        bound = self.signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return bound.arguments


class Call:
    """One call's own copy of its arguments, and their JSON."""

    __slots__ = ("_named", "_parameters", "_positional_count", "_unseen", "json")

    def __init__(self, parameters: Parameters, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._parameters, self._positional_count = parameters, len(args)
        named = parameters.bind(args, kwargs)
        self._unseen = {name: named.pop(name) for name in parameters.exclude} if parameters.exclude else {}
        if parameters.keywords in named:
            keywords = named.pop(parameters.keywords)
            if twice := named.keys() & keywords.keys():
                raise errors.unsendable(f"{min(twice)} is given twice")
            named |= keywords
        try:
            self._named = values.snapshot(named)
            self.json = values.encode(self._named)
            self.json.encode()
        except _UNSENDABLE as failure:
            raise errors.unsendable(_culprit(named) or failure) from failure

    def permitted(self, decision: DecideResponse) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The args and kwargs that the tool may run with, or raises the stop."""
        parameters, named = self._parameters, self._named
        if sanitized := replacement(decision):
            try:
                named = values.redact(named, json.loads(self.json), json.loads(sanitized))
            except _UNSENDABLE as failure:
                raise errors.unsendable(failure, decision) from failure
        if parameters.is_simple:
            named.update(self._unseen)
            if not self._positional_count:
                return (), named
            return tuple(map(named.pop, parameters.positional[: self._positional_count])), named
        bound = parameters.signature.bind_partial()
        for name in parameters.names:
            if name in self._unseen:
                bound.arguments[name] = self._unseen[name]
            else:
                bound.arguments[name] = named if name == parameters.keywords else named.pop(name)
        return bound.args, bound.kwargs


def _culprit(named: dict[str, Any]) -> str | None:
    for name, value in named.items():
        try:
            values.encode(value).encode()
        except UnicodeError:
            return f"in {name}, there is text that is not valid Unicode"
        except _UNSENDABLE as failure:
            return f"in {name}, {failure}"
    return None
