"""A change to a cluster, as operations on a Snapshot's objects. The patch that is printed is the one applied here."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, replace

import jsonpatch
import msgspec
from jsonpointer import JsonPointerException
from msgspec import Struct

from dashboard.model.codec import Json, from_builtins, to_builtins
from dashboard.model.meta import Object, make_ref
from dashboard.model.objects import Amended, key_of
from dashboard.model.snapshot import Coverage, Key, Snapshot, State


class EditError(Exception):
    """Its message is for the user."""


class Target(Struct, frozen=True):
    kind: type[Object]
    namespace: str
    name: str

    @classmethod
    def of(cls, obj: Object) -> "Target":
        return cls(type(obj), obj.namespace, obj.name)

    @property
    def ref(self) -> str:
        return make_ref(self.kind.KIND, self.namespace, self.name)

    def find(self, snapshot: Snapshot) -> Object | None:
        return snapshot.get(self.kind, self.name, self.namespace)


@dataclass(frozen=True, slots=True)
class Create:
    """Takes the place of an object of the same name."""

    obj: Object

    @property
    def target(self) -> Target:
        return Target.of(self.obj)


@dataclass(frozen=True, slots=True)
class Patch:
    target: Target
    json_patch: tuple[Json, ...]


@dataclass(frozen=True, slots=True)
class Delete:
    target: Target


@dataclass(frozen=True, slots=True)
class Evict(Delete):
    """Deletes a pod against its job's will, as a drain does. A disruption budget can refuse it."""


Operation = Create | Patch | Delete


@dataclass(frozen=True, slots=True)
class Edit:
    operations: tuple[Operation, ...] = ()

    def __add__(self, other: "Edit") -> "Edit":
        return Edit(self.operations + other.operations)

    def __bool__(self) -> bool:
        return bool(self.operations)

    @property
    def targets(self) -> tuple[Target, ...]:
        return tuple(dict.fromkeys(operation.target for operation in self.operations))

    def apply(self, snapshot: Snapshot) -> Snapshot:
        """Only the operations: what controllers and schedulers then do is the replay's. Raises EditError."""
        earlier = {kind: snapshot.of_kind(kind) for kind in dict.fromkeys(each.target.kind for each in self.operations)}
        replaced: dict[type[Object], dict[str, dict[Key, Object]]] = {kind: {} for kind in earlier}
        for operation in self.operations:
            kind, namespace = operation.target.kind, operation.target.namespace
            if namespace not in replaced[kind]:
                replaced[kind][namespace] = {key_of(obj): obj for obj in earlier[kind].by_namespace.get(namespace, ())}
            _perform(operation, replaced[kind][namespace])
        changed = {kind: Amended(objects, replaced[kind]) for kind, objects in earlier.items()}
        created = {operation.target for operation in self.operations if isinstance(operation, Create)}
        coverage = dict(snapshot.kinds)
        for kind in {target.kind for target in created if target.find(snapshot) is None}:
            coverage[kind] = _with_an_object(snapshot, kind)
        return replace(
            snapshot,
            objects={**snapshot.objects, **changed},
            kinds=coverage,
            malformed=tuple(m for m in snapshot.malformed if Target(m.kind, m.namespace, m.name) not in created),
        )

    def describe(self) -> list[str]:
        return [_describe(operation) for operation in self.operations]


NO_EDIT = Edit()


def create(objects: Iterable[Object]) -> Edit:
    return Edit(tuple(map(Create, objects)))


def delete(objects: Iterable[Object]) -> Edit:
    return Edit(tuple(Delete(Target.of(obj)) for obj in objects))


def patched(obj: Object, json_patch: Iterable[Json]) -> Object:
    document: Json = {"spec": {}} | to_builtins(obj, with_flaws=True)
    refusal = f"The change does not apply to {obj.ref}"
    try:
        for step in json_patch:
            jsonpatch.apply_patch(document, [deepcopy(step)], in_place=True)
        result = from_builtins(type(obj), document)
    except jsonpatch.JsonPatchTestFailed as error:
        raise EditError(f"{refusal}: {step['path']} is no longer {step['value']!r}.") from error
    except (jsonpatch.JsonPatchException, JsonPointerException, TypeError) as error:
        raise EditError(f"{refusal}: cannot {step['op']} {step['path']}.") from error
    except (ValueError, msgspec.ValidationError) as error:
        raise EditError(f"{refusal}: {error}.") from error
    if result.ref != obj.ref:
        raise EditError(f"A patch cannot rename {obj.ref}.")
    return result


def _perform(operation: Operation, objects: dict[Key, Object]) -> None:
    target = operation.target
    key = (target.namespace, target.name)
    if isinstance(operation, Create):
        objects[key] = operation.obj
    elif isinstance(operation, Delete):
        objects.pop(key, None)
    elif key in objects:
        objects[key] = patched(objects[key], operation.json_patch)
    else:
        raise EditError(f"The change is to {target.ref}, which is not there.")


def _with_an_object(snapshot: Snapshot, kind: type[Object]) -> Coverage:
    """Adding one object says nothing about those that were never read."""
    coverage = snapshot.coverage(kind)
    if coverage.state is State.NOT_INSTALLED:
        return Coverage(State.READ)
    return coverage if snapshot.known(kind) else Coverage(State.PARTIAL, note="Only those of the change are known.")


def _describe(operation: Operation) -> str:
    if not isinstance(operation, Patch):
        return f"{'apply' if isinstance(operation, Create) else 'delete'} {operation.target.ref}"
    writes = (
        f"remove {step['path']}" if step["op"] == "remove" else f"set {step['path']} to {_shown(step['value'])}"
        for step in operation.json_patch
        if step["op"] != "test"
    )
    return f"{operation.target.ref}: {', '.join(writes)}"


def _shown(value: object) -> str:
    return msgspec.json.encode(value).decode()
