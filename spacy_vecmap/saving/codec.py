"""Nested dataclasses as JSON plus named arrays. Only the declared types are ever built."""

from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

Arrays = dict[str, np.ndarray]


def encode(value: Any, arrays: Arrays, path: str = "") -> Any:
    """The value as JSON data. Its arrays go into `arrays`, and their names stand in their place."""
    if isinstance(value, np.ndarray):
        arrays[path] = value
        return path
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, dict):
        return {
            key: encode(item, arrays, f"{path}.{key}".lstrip(".")) for key, item in value.items()
        }
    if isinstance(value, list) and value and is_dataclass(value[0]):
        return [encode(item, arrays, f"{path}.{i}") for i, item in enumerate(value)]
    return value


def decode(kind: Any, data: Any, arrays: Arrays) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if data is None:
        return None
    if origin is UnionType and NoneType in arguments:
        return decode(arguments[0], data, arrays)
    if kind is np.ndarray:
        return arrays[data]
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind)
        return kind(**{name: decode(hints[name], item, arrays) for name, item in data.items()})
    if origin is dict:
        return {arguments[0](key): decode(arguments[1], item, arrays) for key, item in data.items()}
    if origin is list and is_dataclass(arguments[0]):
        return [decode(arguments[0], item, arrays) for item in data]
    return data
