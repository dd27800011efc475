"""Operations as lines for a POSIX shell. Every name and value is quoted, and none can be taken for an option."""

import json
import shlex

from dashboard.model.codec import Json
from dashboard.model.meta import Object
from dashboard.model.snapshot import Origin, Source
from dashboard.model.words import printable


def kubectl(source: Source, verb: str, *arguments: str) -> str:
    """Every printed line is made here, so that it runs against the cluster that was read and not the current one."""
    flags = (("kubeconfig", source.kubeconfig), ("context", source.context))
    return shlex.join(["kubectl", *verb.split(), *(f"--{name}={value}" for name, value in flags if value), *arguments])


def cluster_note(source: Source) -> str:
    """Says which cluster the lines are for. It is empty where their flags already make sure of that."""
    name = shlex.quote(printable(" ".join(source.name.split())))  # zsh does not take a pasted `#` for a comment
    if source.origin is Origin.DEMO:
        return "For the demo cluster. Do not run this against yours."
    if source.past:
        return "For the cluster as it was at a past moment. Do not run this now: it may have changed since."
    if source.context:
        return "" if source.origin is Origin.CLUSTER else f"For the cluster that was context {name} in this snapshot."
    which = "in which queuelens runs" if source.origin is Origin.CLUSTER else f"that was read from {name}"
    return f"For the cluster {which}. Add its --context, or kubectl uses the current one."


def patch_command(source: Source, obj: Object, json_patch: list[Json]) -> str:
    return kubectl(source, "patch", *_address(obj), "--type=json", "-p", _compact(json_patch))


def create_command(source: Source, manifest: Json) -> str:
    return f"printf '%s' {shlex.quote(_compact(manifest))} | {kubectl(source, 'create', '-f', '-')}"


def delete_command(source: Source, obj: Object) -> str:
    return kubectl(source, "delete", *_address(obj))


def edit_command(source: Source, obj: Object) -> str:
    return kubectl(source, "edit", *_address(obj))


def restart_command(source: Source, deployment: Object) -> str:
    return kubectl(source, "rollout restart", *_address(deployment))


def _address(obj: Object) -> list[str]:
    """With the version, because a patch's paths hold in that version only."""
    resource = f"{obj.PLURAL}.{obj.version}.{obj.GROUP}" if obj.GROUP else obj.PLURAL
    return [f"{resource}/{obj.name}", *([f"--namespace={obj.namespace}"] if obj.namespace else [])]


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))
