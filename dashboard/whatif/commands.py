"""Operations as lines for a POSIX shell. Every name and value is quoted, and none can be taken for an option."""

import json
import shlex

from dashboard.model.codec import Json
from dashboard.model.meta import Object


def patch_command(obj: Object, json_patch: list[Json]) -> str:
    return shlex.join(["kubectl", "patch", *_address(obj), "--type=json", "-p", _compact(json_patch)])


def create_command(manifest: Json) -> str:
    return f"printf '%s' {shlex.quote(_compact(manifest))} | kubectl create -f -"


def delete_command(obj: Object) -> str:
    return shlex.join(["kubectl", "delete", *_address(obj)])


def restart_command(deployment: Object) -> str:
    return shlex.join(["kubectl", "rollout", "restart", *_address(deployment)])


def _address(obj: Object) -> list[str]:
    """With the version, because a patch's paths hold in that version only."""
    resource = f"{obj.PLURAL}.{obj.version}.{obj.GROUP}" if obj.GROUP else obj.PLURAL
    return [f"{resource}/{obj.name}", *([f"--namespace={obj.namespace}"] if obj.namespace else [])]


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))
