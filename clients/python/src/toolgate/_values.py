"""Python values as exact JSON: copying them, writing them, and putting redactions into them."""

import copy
import dataclasses
import datetime
import enum
import ipaddress
import json
import uuid
from decimal import Decimal
from pathlib import PurePath
from typing import Any

_SCALARS = frozenset({str, int, float, bool, type(None)})
_WRITTEN_AS_TEXT = (
    PurePath,
    uuid.UUID,
    ipaddress.IPv4Address,
    ipaddress.IPv6Address,
    ipaddress.IPv4Network,
    ipaddress.IPv6Network,
)


def _fields(value: Any) -> dict[str, Any] | None:
    """The fields of a dataclass or a Pydantic model as they are, not as its serializers would show them."""
    if isinstance(value, type):
        return None
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "__pydantic_fields_set__"):
        declared = {name: value.__dict__[name] for name in type(value).model_fields}
        return declared | (value.model_extra or {})
    return None


def _parts(value: Any) -> list[Any] | None:
    """The values inside a container, in the order of its JSON."""
    if isinstance(value, (list, tuple, set, frozenset)):
        return list(value)
    fields = value if isinstance(value, dict) else _fields(value)
    return None if fields is None else list(fields.values())


def _with_parts(value: Any, parts: list[Any]) -> Any:
    """A container like value, holding other parts."""
    if isinstance(value, (list, tuple, set, frozenset)):
        return getattr(value, "_make", type(value))(parts)
    if isinstance(value, dict):
        fresh = copy.copy(value)
        for key, part in zip(value, parts, strict=True):
            fresh[key] = part
        return fresh
    fields = dict(zip(_fields(value) or (), parts, strict=True))
    fresh = copy.copy(value)
    extra = getattr(fresh, "__pydantic_extra__", None) or {}
    for name, part in fields.items():
        if name in extra:
            extra[name] = part
        else:
            object.__setattr__(fresh, name, part)  # It may be frozen.
    return fresh


def snapshot(value: Any) -> Any:
    """A copy that shares nothing mutable with value, of all that JSON shows."""
    kind = type(value)
    if kind is dict or kind is list:
        fresh = value.copy()
        for key, part in fresh.items() if kind is dict else enumerate(fresh):
            if type(part) not in _SCALARS:
                fresh[key] = snapshot(part)
        return fresh
    if kind in _SCALARS or (parts := _parts(value)) is None:
        return value
    return _with_parts(value, [snapshot(part) for part in parts])


def _plain(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, (set, frozenset)):
        return list(value)
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    # Rules read a string that spells a number as that number. Pydantic's URLs have unicode_string.
    is_decimal = isinstance(value, Decimal) and value.is_finite()
    if is_decimal or isinstance(value, _WRITTEN_AS_TEXT) or hasattr(value, "unicode_string"):
        return str(value)
    if (fields := _fields(value)) is None:
        raise TypeError(f"this {type(value).__name__} has no JSON form")
    if getattr(value, "__pydantic_root_model__", False):
        return fields["root"]
    # A policy is written for the names that the model uses.
    declared = getattr(type(value), "__pydantic_fields__", {})
    named = {_alias(declared.get(name)) or name: part for name, part in fields.items()}
    if len(named) != len(fields):
        raise ValueError(f"two fields of this {type(value).__name__} have one name")
    return named


def _alias(field: Any) -> str | None:
    alias = getattr(field, "validation_alias", None)
    return alias if isinstance(alias, str) else None


# A cycle ends in a RecursionError, as it does in snapshot.
encode = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, check_circular=False, separators=(",", ":"), default=_plain
).encode


def redact(value: Any, sent: Any, decided: Any) -> Any:
    """Puts into value the strings in which decided differs from sent, both being parsed JSON."""
    if sent == decided:
        return value
    if isinstance(decided, str) and (type(value) is str or isinstance(value, PurePath)):
        return type(value)(decided)
    if getattr(value, "__pydantic_root_model__", False):
        return _with_parts(value, [redact(value.root, sent, decided)])
    parts = _parts(value)
    if parts is None or type(sent) is not type(decided):
        raise TypeError(f"a redaction does not fit in this {type(value).__name__}")
    if isinstance(sent, dict):
        if list(sent) != list(decided):
            raise TypeError("a redaction has changed the names of fields")
        sent, decided = sent.values(), decided.values()
    return _with_parts(value, [redact(*each) for each in zip(parts, sent, decided, strict=True)])
