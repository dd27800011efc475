"""A Snapshot with its names replaced, that still gives the same causes.

Every string is taken for a name unless it is listed here, so a field that is added to a record cannot leak one.
"""

import re
from collections import defaultdict
from dataclasses import replace
from typing import Any

import yaml_rs
from msgspec import structs

from dashboard.model import kueue, numa, volcano
from dashboard.model.core import Node, SchedulerSettings
from dashboard.model.fingerprint import ANNOTATION, ATTRIBUTE, counted_pods, fingerprint, reported_fingerprint
from dashboard.model.meta import Object, Record, Requirement
from dashboard.model.owners import KubeflowSpec
from dashboard.model.pod import Container, Pod, PodAffinityTerm, Taint, Toleration, TopologySpreadConstraint
from dashboard.model.snapshot import Snapshot, by_key
from dashboard.model.yaml_text import YamlError, load_yaml
from dashboard.sources.renaming import Renamer
from dashboard.sources.vocabulary import SCHEDULER_IMAGE, is_public

_CONSTANT = re.compile(r"[A-Z][A-Za-z0-9]*")
"""Such as `NoSchedule`. No object's name has a capital, though a label's key or value may."""
_LABEL_FIELDS = {
    (Requirement, "key"),
    (Requirement, "values"),
    (Taint, "key"),
    (Taint, "value"),
    (Toleration, "key"),
    (Toleration, "value"),
    (PodAffinityTerm, "topology_key"),
    (TopologySpreadConstraint, "topology_key"),
    (kueue.TopologyLevel, "node_label"),
    (kueue.TopologyRequest, "required"),
    (kueue.TopologyRequest, "preferred"),
}
_KEPT_FIELDS = {
    (numa.ReportedZone, "name"),
    (numa.Attribute, "name"),
    (volcano.NumatopologySpec, "policies"),
    (volcano.NumatopologySpec, "numares"),
}
_KEPT_ANYWHERE = ("kind", "resource_version")
_MESSAGE_FIELDS = ("message", "reason", "type")
_POD_SETS = (kueue.PodSet, kueue.PodSetAssignment, kueue.ReclaimablePods, kueue.PodSetRequest)
_POD_SET_LABEL = "kueue.x-k8s.io/podset"
_KEPT_SETTINGS = ("apiVersion", "actions", "frameworks", "name")
_LABEL_SETTINGS = ("matchLabels", "key", "values")
_NOT_YAML = "{ these settings were not valid YAML"


def redact(snapshot: Snapshot) -> Snapshot:
    renamer = Renamer()
    _Redactor(snapshot, renamer).snapshot()
    renamer.settle()
    return _Redactor(snapshot, renamer).snapshot()


class _Redactor:
    def __init__(self, original: Snapshot, renamer: Renamer) -> None:
        self._original = original
        self._renamer = renamer
        self._rename, self._message = renamer.value, renamer.message
        self._pods_on: defaultdict[str, list[Pod]] = defaultdict(list)
        for pod in original.all(Pod):
            self._pods_on[pod.spec.node_name].append(pod)

    def snapshot(self) -> Snapshot:
        original, rename = self._original, self._rename
        return Snapshot(
            original.now,
            replace(original.source, name="a redacted snapshot"),
            by_key(self._object(obj) for objects in original.objects.values() for obj in objects.values()),
            {
                kind: replace(seen, namespaces=frozenset(map(rename, seen.namespaces)), note=self._message(seen.note))
                for kind, seen in original.kinds.items()
            },
            tuple(
                replace(bad, namespace=rename(bad.namespace), name=rename(bad.name), problem=self._message(bad.problem))
                for bad in original.malformed
            ),
        )

    def _object(self, obj: Object) -> Object:
        redacted: Object = self._walk(obj)
        if isinstance(obj, numa.NodeResourceTopology) and isinstance(redacted, numa.NodeResourceTopology):
            return self._with_fingerprint(obj, redacted)
        return redacted

    def _walk(self, value: Any) -> Any:
        if isinstance(value, str):
            return value if _CONSTANT.fullmatch(value) else self._rename(value)
        if isinstance(value, tuple):
            return tuple(map(self._walk, value))
        if isinstance(value, dict):
            return {self._rename(key): self._entry(key, entry) for key, entry in value.items()}
        if isinstance(value, Record):
            fields = zip(value.__struct_fields__, structs.astuple(value), strict=True)
            changes = {name: new for name, old in fields if old and (new := self._field(value, name, old)) != old}
            return structs.replace(value, **changes) if changes else value
        return value

    def _entry(self, key: str, value: object) -> object:
        if (key, value) == (_POD_SET_LABEL, "main"):
            return value
        return self._rename(value) if isinstance(value, str) else self._walk(value)

    def _field(self, record: Record, name: str, value: Any) -> Any:
        shape = type(record)
        if name in _KEPT_ANYWHERE or (shape, name) in _KEPT_FIELDS or (shape in _POD_SETS and value == "main"):
            return value
        if name in _MESSAGE_FIELDS:
            return value if _CONSTANT.fullmatch(value) else self._message(value)
        if (shape, name) in _LABEL_FIELDS:
            return self._rename(value) if isinstance(value, str) else tuple(map(self._rename, value))
        if name == "api_version":
            group, _, version = value.rpartition("/")
            return value if not group or is_public(value) else f"{self._rename(group)}/{version}"
        if shape is Container and name == "image":
            return self._image(value)
        if shape is SchedulerSettings:
            return self._settings(value)
        if isinstance(record, volcano.RegexMatch):
            return self._node_pattern(record)
        if shape is numa.Attribute:
            return self._message(value)
        if shape is KubeflowSpec and isinstance(value, dict):  # `Worker` must go on matching the pod set `worker`
            return {self._rename(role.lower()).capitalize(): self._walk(spec) for role, spec in value.items()}
        return self._walk(value)

    def _image(self, image: str) -> str:
        """A scheduler's version decides which rules apply, so it stays, without the registry."""
        found = SCHEDULER_IMAGE.fullmatch(image)
        return found["public"] + self._rename(found["rest"]) if found else self._rename(image)

    def _node_pattern(self, pattern: volcano.RegexMatch) -> str:
        """A pattern cannot be translated, so it becomes the list of the nodes that it matches."""
        try:
            matches = pattern.compiled().search
        except ValueError:
            return "("  # it could not be evaluated, and still cannot
        names = (re.escape(self._rename(node.name)) for node in self._original.all(Node) if matches(node.name))
        return f"^({'|'.join(names)})$"

    def _settings(self, text: str) -> str:
        """Written anew, which also leaves out the comments."""
        try:
            return yaml_rs.dumps(self._setting("", load_yaml(text, last_wins=True)))
        except (YamlError, yaml_rs.YAMLEncodeError):
            return _NOT_YAML

    def _setting(self, key: str, value: object, in_labels: bool = False) -> object:
        in_labels = in_labels or key in _LABEL_SETTINGS
        if isinstance(value, dict):
            return {
                self._rename(str(k)) if in_labels or "/" in str(k) else str(k): self._setting(str(k), v, in_labels)
                for k, v in value.items()
            }
        if isinstance(value, list):
            if key == "excludeResourcePrefixes":  # a pseudonym of a prefix is no prefix of the pseudonym
                prefixes = tuple(map(str, value))
                value = sorted({*prefixes, *(t for t in self._renamer.tokens if "/" in t and t.startswith(prefixes))})
            return [self._setting(key, entry, in_labels) for entry in value]
        if not isinstance(value, str):
            return value
        if in_labels:
            return self._rename(value)
        if key == "externalFrameworks":
            kind, _, version_and_group = value.partition(".")
            return f"{kind}.{self._rename(version_and_group)}"
        return value if key in _KEPT_SETTINGS else self._walk(value)

    def _with_fingerprint(self, nrt: numa.NodeResourceTopology, redacted: numa.NodeResourceTopology) -> Object:
        """The hash covers pod names. A stale one is replaced too, or guesses at the names could be checked by it."""
        if not reported_fingerprint(nrt):
            return redacted
        counted = counted_pods(nrt, self._pods_on[nrt.name])
        pods = [("", "stale")] if counted is None else [(pod.namespace, pod.name) for pod in counted]
        signed = fingerprint((self._rename(namespace), self._rename(name)) for namespace, name in pods)
        annotations = {key: signed if key == ANNOTATION else text for key, text in redacted.annotations.items()}
        return structs.replace(
            redacted,
            metadata=structs.replace(redacted.metadata, annotations=annotations),
            attributes=tuple(numa.Attribute(a.name, signed) if a.name == ATTRIBUTE else a for a in redacted.attributes),
        )
