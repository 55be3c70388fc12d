"""A function's arguments by name, as a policy sees them."""

import inspect
import json
from collections.abc import Callable, Collection
from typing import Any

from toolgate import _errors as errors
from toolgate import _values as values
from toolgate._gate import Permit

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
        self.keywords = next((name for name, p in declared.items() if p.kind is p.VAR_KEYWORD), None)
        self.shown = [name for name in declared if name not in self.exclude and name != self.keywords]
        # Most tools can be called by keyword alone, which needs no inspect.BoundArguments.
        self.by_keyword = all(p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) for p in declared.values())
        self.names = declared.keys()


class Call:
    """One call's own copy of its arguments, and their JSON."""

    def __init__(self, parameters: Parameters, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._parameters = parameters
        self._bound = None
        self._all = kwargs
        if args or not parameters.by_keyword or kwargs.keys() != parameters.names:
            self._bound = parameters.signature.bind(*args, **kwargs)
            self._bound.apply_defaults()
            self._all = self._bound.arguments

        named = {name: self._all[name] for name in parameters.shown}
        if parameters.keywords is not None and parameters.keywords not in parameters.exclude:
            if twice := named.keys() & self._all[parameters.keywords].keys():
                raise errors.unsendable(f"{min(twice)} is given twice")
            named |= self._all[parameters.keywords]
        try:
            self._named = {name: values.snapshot(value) for name, value in named.items()}
            self.json = values.encode(self._named)
            self.json.encode()
        except _UNSENDABLE as failure:
            raise errors.unsendable(_culprit(named) or failure) from failure

    def run(self, tool: Callable[..., Any], permit: Permit) -> Any:
        """Calls the tool with the arguments that the permit is for."""
        named = self._named
        if permit.sanitized:
            try:
                named = values.redact(named, json.loads(self.json), json.loads(permit.arguments_json))
            except _UNSENDABLE as failure:
                raise errors.unsendable(failure, permit.decision) from failure
        for name in self._parameters.shown:
            self._all[name] = named.pop(name)
        if self._parameters.keywords is not None:
            self._all[self._parameters.keywords].update(named)
        if self._bound is None:
            return tool(**self._all)
        return tool(*self._bound.args, **self._bound.kwargs)


def _culprit(named: dict[str, Any]) -> str | None:
    for name, value in named.items():
        try:
            values.encode(value).encode()
        except UnicodeError:
            return f"in {name}, there is text that is not valid Unicode"
        except _UNSENDABLE as failure:
            return f"in {name}, {failure}"
    return None
