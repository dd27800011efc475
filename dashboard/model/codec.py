"""Between Kubernetes' JSON and the records."""

from contextlib import suppress
from functools import cache, lru_cache
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin

import msgspec
from msgspec.structs import replace

from dashboard.model.managers import field_managers, is_setting
from dashboard.model.meta import ANNOTATIONS_IN_USE, Object, ObjectMeta, Record
from dashboard.model.quantity import Quantity, parse_quantity

T = TypeVar("T", bound=Object)
R = TypeVar("R", bound=Record)
Json = dict[str, Any]

_YAML_1_1_BOOLEANS = {"yes": True, "on": True, "no": False, "off": False}


def from_json(kind: type[T], raw: bytes | msgspec.Raw, api_version: str = "") -> T:
    """Raises `msgspec.ValidationError`. `api_version` is for the items of a typed list, which carry none."""
    try:
        obj: T = _decoder(kind).decode(raw)
    except msgspec.ValidationError:
        return from_builtins(kind, msgspec.json.decode(raw), api_version)
    if is_setting(kind) and (managers := field_managers(raw)):
        obj = replace(obj, managers=managers)
    return _as_served(obj, api_version)


def from_builtins(kind: type[T], data: object, api_version: str = "") -> T:
    """Raises `msgspec.ValidationError`."""
    obj = convert(data, kind)
    metadata = data.get("metadata") if is_setting(kind) and isinstance(data, dict) else None
    if isinstance(metadata, dict) and (entries := metadata.get("managedFields")):
        with suppress(TypeError):  # YAML can have keys that JSON cannot
            obj = replace(obj, managers=field_managers(to_json({"metadata": {"managedFields": entries}})))
    return _as_served(obj, api_version)


def to_builtins(obj: Object, *, with_flaws: bool = False) -> Json:
    """The trimmed object, in its own API version. Fields at their default are left out."""
    fields = msgspec.json.decode(to_json(replace(obj, flaws=obj.flaws if with_flaws else (), managers=())))
    return {"apiVersion": obj.api_version, "kind": obj.KIND, **fields}


def to_json(record: object) -> bytes:
    return _ENCODER.encode(record)


def _decode_quantity(_: type, written: object) -> Quantity:
    if not isinstance(written, str | int | float):
        raise ValueError("Expected a quantity, such as 500m, 8 or 16Gi")
    return parse_quantity(written)


def _encode_quantity(quantity: Quantity) -> str | float:
    return quantity.written


# A hit runs no Python at all. What cannot be hashed fails validation, and is then explained by the slow path.
_cached_quantity = lru_cache(maxsize=65536, typed=True)(_decode_quantity)
_ENCODER = msgspec.json.Encoder(enc_hook=_encode_quantity)


@cache
def _decoder(kind: type[T]) -> msgspec.json.Decoder[T]:
    return msgspec.json.Decoder(kind, dec_hook=_cached_quantity)


def convert(data: object, shape: type[R]) -> R:
    """Plain data as a record. Raises `msgspec.ValidationError`."""
    try:
        return msgspec.convert(data, shape, dec_hook=_decode_quantity)
    except msgspec.ValidationError:
        return msgspec.convert(known_fields(data, shape), shape, strict=False, dec_hook=_decode_quantity)


def known_fields(data: object, shape: Any) -> object:
    """The part of plain data that `shape` has fields for, as its author meant it.

    Null is absent, `yes` is true, and an unquoted label is still a string.
    A decimal is left to be refused where a string is due, since `1.10` has already become 1.1.
    """
    if get_origin(shape) in (Union, UnionType):
        shape = get_args(shape)[0]
    if isinstance(data, dict):
        shapes = _field_shapes(shape)
        entries = {known_fields(key, str): value for key, value in data.items() if value is not None}
        if shape is ObjectMeta and isinstance(annotations := entries.get("annotations"), dict):
            entries["annotations"] = {k: v for k, v in annotations.items() if str(k).startswith(ANNOTATIONS_IN_USE)}
        if shapes is not None:
            return {key: known_fields(value, shapes[key]) for key, value in entries.items() if key in shapes}
        if get_origin(shape) is dict:
            return {key: known_fields(value, get_args(shape)[1]) for key, value in entries.items()}
    elif isinstance(data, list) and get_origin(shape) in (tuple, list):
        return [known_fields(value, get_args(shape)[0]) for value in data if value is not None]
    elif shape is str and isinstance(data, int):
        return str(data).lower()
    elif shape is bool and isinstance(data, str):
        return _YAML_1_1_BOOLEANS.get(data.lower(), data)
    return data


@cache
def _field_shapes(shape: Any) -> dict[object, Any] | None:
    if get_origin(shape) is None and isinstance(shape, type) and issubclass(shape, Record):
        return {field.encode_name: field.type for field in msgspec.structs.fields(shape)}
    return None


def _as_served(obj: T, api_version: str) -> T:
    """What the API server would make of a manifest's name and namespace."""
    meta = obj.metadata
    namespace = (meta.namespace or "default") if obj.NAMESPACED else ""
    if meta.name and obj.api_version and namespace == meta.namespace:
        return obj
    if not meta.name and not meta.generate_name:
        raise msgspec.ValidationError("Object has no `metadata.name`")
    meta = replace(meta, name=meta.name or meta.generate_name, namespace=namespace)
    return replace(obj, api_version=obj.api_version or api_version, metadata=meta)
