"""Between Kubernetes' JSON and the records."""

from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from dashboard.model.meta import Object, Record
from dashboard.model.quantity import Quantity, parse_quantity

T = TypeVar("T", bound=Object)
R = TypeVar("R", bound=Record)
Json = dict[str, Any]


def from_json(kind: type[T], raw: bytes | msgspec.Raw, api_version: str = "") -> T:
    """Raises `msgspec.ValidationError`. `api_version` is for the items of a typed list, which carry none."""
    try:
        obj: T = _decoder(kind).decode(raw)
    except msgspec.ValidationError:
        return from_builtins(kind, msgspec.json.decode(raw), api_version)
    return _as_served(obj, api_version)


def from_builtins(kind: type[T], data: object, api_version: str = "") -> T:
    """Raises `msgspec.ValidationError`."""
    return _as_served(_convert(data, kind), api_version)


def to_builtins(obj: Object) -> Json:
    """The trimmed object, in its own API version. Fields at their default are left out."""
    return {"apiVersion": obj.api_version, "kind": obj.KIND, **msgspec.json.decode(to_json(obj))}


def to_json(record: object) -> bytes:
    return _ENCODER.encode(record)


def parse_settings(text: str, shape: type[R]) -> R:
    """A scheduler's YAML settings from a ConfigMap. Raises ValueError where they are not valid."""
    import yaml_rs  # only when there are settings to read: commands start faster without it

    try:
        return _convert(yaml_rs.loads(text, parse_datetime=False) or {}, shape)
    except (yaml_rs.YAMLDecodeError, msgspec.ValidationError) as error:
        raise ValueError(str(error)) from error


def _decode_quantity(_: type, written: str | float) -> Quantity:
    if isinstance(written, dict | list):
        raise ValueError("Expected a quantity, such as 500m, 8 or 16Gi")
    return parse_quantity(written)


def _encode_quantity(quantity: Quantity) -> str | float:
    return quantity.written


_ENCODER = msgspec.json.Encoder(enc_hook=_encode_quantity)


@cache
def _decoder(kind: type[T]) -> msgspec.json.Decoder[T]:
    return msgspec.json.Decoder(kind, dec_hook=_decode_quantity)


def _convert(data: object, shape: type[R]) -> R:
    return msgspec.convert(_without_nulls(data), shape, dec_hook=_decode_quantity)


def _without_nulls(data: object) -> object:
    """Kubernetes reads null as absent, and manifests rely on it (`spec:` with only comments below)."""
    if isinstance(data, dict):
        return {str(key): _without_nulls(value) for key, value in data.items() if value is not None}
    if isinstance(data, list):
        return [_without_nulls(value) for value in data if value is not None]
    return data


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
