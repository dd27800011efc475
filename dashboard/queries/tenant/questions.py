"""What a tenant may put into a what-if. A refusal never depends on what is in another's namespace."""

from collections.abc import Iterator
from typing import Any, TypeVar, cast

from msgspec import Struct, structs

from dashboard.diagnosis.report import Report
from dashboard.model.core import Namespace, PersistentVolume
from dashboard.model.kueue import ClusterQueue
from dashboard.model.meta import LabelSelector, Object
from dashboard.model.snapshot import Snapshot
from dashboard.queries.errors import QueryError
from dashboard.queries.scope import Scope
from dashboard.whatif.edit import Create, Edit, EditError, Operation, Patch, Target
from dashboard.whatif.link import from_token
from dashboard.whatif.stack.changes import Change, Finish, Linked, Manifests

T = TypeVar("T")

_SELECTOR = "/spec/namespaceSelector"
_NAME_LABEL = "kubernetes.io/metadata.name"


class Refused(Linked, frozen=True, tag="refused"):
    """Stands in a stack for a change that the tenant may not try."""

    asked: Change
    reason: str

    def edit(self, report: Report, snapshot: Snapshot) -> Edit:
        raise EditError(self.reason)


def screened(scope: Scope, argument: T) -> T:
    """Returns a query's argument with each forbidden change refused. Raises QueryError for a forbidden manifest."""
    if isinstance(argument, Object) and (reason := refusal(scope, Edit((Create(argument),)))):
        raise QueryError(reason)
    if isinstance(argument, Finish | Linked | Manifests) and (reason := _refusal_of(scope, argument)):
        return cast("T", Refused("", argument, reason))
    if type(argument) in (list, tuple):
        items = cast("Any", argument)
        return cast("T", type(items)(screened(scope, each) for each in items))
    if isinstance(argument, dict):
        return cast("T", {key: screened(scope, each) for key, each in argument.items()})
    return argument


def refusal(scope: Scope, edit: Edit) -> str:
    """Why the tenant may not try the Edit, or nothing."""
    for operation in edit.operations:
        if not _is_open(scope, operation.target):
            return _not_yours(operation.target.ref)
        if _reads_a_selector(scope, operation):
            return f"Only the platform team can try this change to {operation.target.ref}: it has a namespaceSelector."
    return ""


def texts_in(argument: object) -> Iterator[str]:
    """All that the asker wrote. An answer may repeat it, or its absence would tell which names exist."""
    if isinstance(argument, str):
        yield argument
    elif isinstance(argument, Object):
        yield argument.ref
    elif isinstance(argument, Linked | Manifests):
        yield from (target.ref for target in _edit_of(argument).targets)
    elif isinstance(argument, Struct):
        yield from texts_in(structs.astuple(argument))
    elif isinstance(argument, dict):
        yield from texts_in(list(argument.values()))
    elif isinstance(argument, list | tuple | set | frozenset):
        for each in argument:
            yield from texts_in(each)


def _refusal_of(scope: Scope, change: Finish | Linked | Manifests) -> str:
    if not isinstance(change, Finish):
        return refusal(scope, _edit_of(change))
    # A name without its kind and namespace would be looked for in every namespace.
    return "" if change.ref.count("/") == 2 and _is_whole_ref(scope, change.ref) else _not_yours(change.ref)


def _is_whole_ref(scope: Scope, ref: str) -> bool:
    return all(ref.split("/")) and scope.sees_ref(ref)


def _edit_of(change: Linked | Manifests) -> Edit:
    try:
        return from_token(change.token)
    except EditError:
        return Edit()  # the stack says that it is damaged


def _is_open(scope: Scope, target: Target) -> bool:
    """A PersistentVolume is cluster-scoped, but it names the claim that holds it."""
    if target.kind is Namespace:
        return bool(target.name) and scope.sees(target.name)
    return target.kind is not PersistentVolume and scope.sees(target.namespace)


def _reads_a_selector(scope: Scope, operation: Operation) -> bool:
    """Whether a patch applies would tell what a selector holds, and a new one would tell who has its labels."""
    if isinstance(operation, Create) and isinstance(operation.obj, ClusterQueue):
        selector = operation.obj.spec.namespace_selector or LabelSelector()
        named = {*selector.match_labels.values(), *(v for each in selector.match_expressions for v in each.values)}
        keys = {*selector.match_labels, *(each.key for each in selector.match_expressions)}
        return bool(keys - {_NAME_LABEL}) or not all(map(scope.sees, named))
    paths = [step["path"] for step in operation.json_patch] if isinstance(operation, Patch) else []
    return any(path.startswith(_SELECTOR) or path == "/spec" for path in paths)


def _not_yours(ref: str) -> str:
    return f"{ref} is not in one of your namespaces, so you cannot try a change to it."
