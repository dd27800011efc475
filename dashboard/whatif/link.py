"""An Edit as a token for a URL. Reading one back trusts nothing in it."""

import base64
import zlib
from typing import Annotated, Any, Literal

import msgspec

from dashboard.model.codec import Json, from_builtins, to_builtins
from dashboard.model.kinds import KINDS, kind_of, resource_name
from dashboard.whatif.edit import Create, Delete, Edit, EditError, Evict, Operation, Patch, Target

MOST_BYTES = 4 * 2**20

_KINDS = {resource_name(kind): kind for kind in KINDS}


class _Step(msgspec.Struct):
    op: Literal["test", "add", "replace", "remove"]
    path: Annotated[str, msgspec.Meta(pattern="^/")]
    value: Any = None


class _Operation(msgspec.Struct, omit_defaults=True):
    create: Json | None = None
    target: tuple[str, str, str] = ("", "", "")
    patch: list[_Step] | None = None
    evict: bool = False


def to_token(edit: Edit) -> str:
    packed = zlib.compress(msgspec.json.encode([_written(operation) for operation in edit.operations]))
    return base64.urlsafe_b64encode(packed).decode().rstrip("=")


def from_token(token: str) -> Edit:
    """Raises EditError."""
    try:
        text = zlib.decompressobj().decompress(base64.urlsafe_b64decode(token + "=="), MOST_BYTES)
        return Edit(tuple(map(_read, msgspec.json.decode(text, type=list[_Operation]))))
    except (ValueError, KeyError, RecursionError, zlib.error, msgspec.MsgspecError) as error:
        raise EditError("The change in this link is damaged or too large.") from error


def _written(operation: Operation) -> Json:
    if isinstance(operation, Create):
        return {"create": to_builtins(operation.obj, with_flaws=True)}
    target = operation.target
    written: Json = {"target": (resource_name(target.kind), target.namespace, target.name)}
    if isinstance(operation, Evict):
        return written | {"evict": True}
    return written | {"patch": operation.json_patch} if isinstance(operation, Patch) else written


def _read(written: _Operation) -> Operation:
    if written.create is not None:
        kind = kind_of(str(written.create["apiVersion"]), str(written.create["kind"]))
        if kind is None:
            raise ValueError("not a kind that queuelens reads")
        return Create(from_builtins(kind, written.create))
    resource, namespace, name = written.target
    target = Target(_KINDS[resource], namespace, name)
    if written.patch is None:
        return Evict(target) if written.evict else Delete(target)
    steps = ({"op": s.op, "path": s.path} | ({} if s.op == "remove" else {"value": s.value}) for s in written.patch)
    return Patch(target, tuple(steps))
