"""For a change that belongs in a manifest: who manages the object, and the change as a YAML diff."""

import difflib
from itertools import zip_longest
from typing import Any

from dashboard.model.codec import to_builtins
from dashboard.model.meta import Object
from dashboard.model.pod import Pod
from dashboard.whatif.patches import IDENTITY

_HEADER = ("apiVersion", "kind", "metadata", "namespace", "groupName", *IDENTITY)


def manager_of(obj: Object) -> str:
    """The tool that would revert a patch, or an empty string. Argo CD and Flux may drive Helm, so they come first."""
    if isinstance(obj, Pod) and obj.controller:
        return ""  # its labels are only copies of a template's
    if "argocd.argoproj.io/tracking-id" in obj.annotations or "argocd.argoproj.io/instance" in obj.labels:
        return "Argo CD"
    if "kustomize.toolkit.fluxcd.io/name" in obj.labels or "helm.toolkit.fluxcd.io/name" in obj.labels:
        return "Flux"
    if "meta.helm.sh/release-name" in obj.annotations or obj.labels.get("app.kubernetes.io/managed-by") == "Helm":
        return "Helm"
    return ""


def yaml_diff(before: Object, after: Object) -> str:
    """The fields that differ, under the keys and names that lead to them. It is for reading, not for `patch`."""
    old, new = to_builtins(before), to_builtins(after)
    was, now = _yaml(_differing(old, new)), _yaml(_differing(new, old))
    hunks = difflib.unified_diff(was, now, n=len(was), lineterm="")
    return "\n".join(list(hunks)[3:])


def _differing(value: Any, other: Any) -> Any:
    if isinstance(value, dict) and isinstance(other, dict):
        kept = {
            key: _differing(value[key], other.get(key))
            for key in value
            if key in _HEADER or value[key] != other.get(key)
        }
        return {key: inner for key, inner in kept.items() if inner != {} or key != "metadata"}
    if isinstance(value, list) and isinstance(other, list):
        if len(value) != len(other):
            return [item for item in value if item not in other] or None
        return [_differing(item, twin) for item, twin in zip_longest(value, other) if item != twin]
    return value


def _yaml(document: Any) -> list[str]:
    import yaml_rs

    if document["kind"] == "ConfigMap":  # as a block, so that a diff shows the one line that changes
        head = yaml_rs.dumps({key: value for key, value in document.items() if key != "data"}).splitlines()[1:]
        blocks = (
            [f"  {key}: |", *(f"    {line}" for line in text.splitlines())] for key, text in document["data"].items()
        )
        return [*head, "data:", *(line for block in blocks for line in block)]
    return [line.removesuffix(" ~") for line in yaml_rs.dumps(document).splitlines() if line != "---"]
