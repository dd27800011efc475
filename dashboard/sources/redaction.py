"""A saved Snapshot with its names replaced, that still gives the same causes.

Every string is taken for a name unless a rule here says otherwise, so a new field or kind cannot leak one.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import msgspec
from msgspec.structs import replace

from dashboard.model import core, kueue, numa, settings, vgpu, volcano
from dashboard.model.codec import Json, from_json, to_json
from dashboard.model.core import ConfigMap, Node
from dashboard.model.devices import CelExpression
from dashboard.model.fingerprint import ANNOTATION, ATTRIBUTE, counted_pods, fingerprint, reported_fingerprint
from dashboard.model.kinds import KINDS
from dashboard.model.meta import Object, Record, Requirement
from dashboard.model.node_groups import group_labels
from dashboard.model.numa import NodeResourceTopology
from dashboard.model.owners import JobStatus, KubeflowSpec
from dashboard.model.pod import DEFAULT_TOLERATIONS, Container, Pod
from dashboard.model.settings_text import invalid_text, settings_text
from dashboard.model.snapshot import Coverage, Malformed, Snapshot, Source
from dashboard.sources.configmaps import SCHEDULER_IMAGE
from dashboard.sources.device_redaction import with_blind_selectors
from dashboard.sources.renaming import Renamer
from dashboard.sources.saved import file_bytes, objects_to_save
from dashboard.sources.string_rewriter import Rule, StringRewriter
from dashboard.sources.vocabulary import DURATION, holds_amount

_PUBLIC_IMAGE = re.compile(
    rf"(?:.*[/-])??(?P<public>(?:{SCHEDULER_IMAGE}|vc-controller-manager|vc-webhook-manager)(?![^:@])"
    r"(?::latest|:v?\d{1,2}\.\d{1,2}(?:\.\d{1,2})?(?:-(?:alpha|beta|rc)\.?\d{1,2})?(?!\d))?)(?P<rest>[^/]*)"
)
_AMOUNT = re.compile(rf"\d{{1,7}}|{DURATION}", re.ASCII)
_CPU_LIST = re.compile(r"\d{1,4}(?:[,-]\d{1,4})*", re.ASCII)
_TOLERATIONS_PIECE = re.compile(r'("(?:key|operator|value|effect|tolerationSeconds)"\s*:)|"[^"]*"|[^"]+')
"""A piece of a list of tolerations. The group is a field's name."""
_CARD_FIELD = re.compile(r"[^,:;]+")
_ACKNOWLEDGE = "queuelens/acknowledge"

_TERMS: set[tuple[type[Record], str]] = {
    (core.Event, "reporting_component"),
    (core.EventSource, "component"),
    (numa.Attribute, "value"),
    (numa.ReportedZone, "name"),
    (settings.Extender, "filter_verb"),
    (settings.Integrations, "frameworks"),
    (settings.KubeSchedulerProfile, "plugins"),
    (settings.VolcanoConfiguration, "actions"),
    (settings.VolcanoPlugin, "name"),
    (volcano.NumatopologySpec, "policies"),
}
"""Fields whose values a scheduler defines, and writes in lower case. A constant such as `NoSchedule` needs no entry."""


def redacted_bytes(snapshot: Snapshot) -> bytes:
    """The file that `snapshot --redact` writes."""
    return _Redactor(with_blind_selectors(snapshot)).file()


def _without_provenance(obj: Object) -> Object:
    """A flaw quotes file names and values, and a field manager may be named after a person."""
    return replace(obj, flaws=(), managers=()) if obj.flaws or obj.managers else obj


class _Redactor:
    def __init__(self, original: Snapshot) -> None:
        self._original = original
        self._renamer = renamer = Renamer()
        self._rename = renamer.value
        self._by_field: dict[tuple[type[Record], str], Rule] = {
            **dict.fromkeys(_TERMS, renamer.term),
            (CelExpression, "expression"): str,  # `with_blind_selectors` has left no name in it
            (Container, "image"): self._image,
            **{(KubeflowSpec, name): self._role for name in KubeflowSpec.__struct_fields__ if name.endswith("_specs")},
            (JobStatus, "failed_indexes"): self._cpu_list,
            (settings.Integrations, "external_frameworks"): self._external_framework,
            (volcano.NumaResource, "allocatable"): self._cpu_list,
            (volcano.NumatopologySpec, "cpu_detail"): self._cpu_list,
            (volcano.RegexMatch, "pattern"): self._node_pattern,
        }
        self._by_name: dict[str, Rule] = {
            "message": renamer.message,
            "resource_version": self._resource_version,
            "uid": renamer.uid,
        }
        by_type: dict[Any, Rule] = {
            dict[str, str]: self._labels,
            Requirement: self._requirement,
            kueue.IndividualValues: self._topology_values,
        }
        self._rewriter = StringRewriter(self._plain, self._rule_for, by_type)

    def file(self) -> bytes:
        original = self._original
        drafts = {
            kind: self._rewriter.read(kind, map(_without_provenance, objects_to_save(original, kind)))
            for kind in KINDS
            if kind is not ConfigMap
        }
        config_maps = list(map(self._config_map, original.all(ConfigMap)))
        self._without_objects()  # notes its names
        self._renamer.settle()
        self._rewriter.rewrite()
        items: dict[type[Object], Iterable[bytes]] = {kind: written() for kind, written in drafts.items()}
        items[ConfigMap] = [to_json(written()) for written in config_maps]
        items[NodeResourceTopology] = map(to_json, self._with_fingerprints(items[NodeResourceTopology]))
        return file_bytes(self._without_objects(), items)

    def _without_objects(self) -> Snapshot:
        """Each part is made anew, so that a field which is added to one is left out until it is handled here."""
        original, rename, message = self._original, self._rename, self._renamer.message
        counts = {rename(kind): count for kind, count in original.source.objects.items()}
        return Snapshot(
            original.now,
            Source(original.source.origin, "a redacted snapshot", counts),
            {},
            {
                kind: Coverage(
                    seen.state, frozenset(map(rename, seen.namespaces)), message(seen.note), seen.stale_since
                )
                for kind, seen in original.kinds.items()
            },
            tuple(
                Malformed(bad.kind, rename(bad.namespace), rename(bad.name), message(bad.problem))
                for bad in original.malformed
            ),
        )

    def _rule_for(self, shape: type[Record], field: str) -> Rule | None:
        return self._by_field.get((shape, field)) or self._by_name.get(field)

    def _plain(self, value: object) -> object:
        if isinstance(value, str):
            return self._rename(value)
        if isinstance(value, dict):
            return {self._rename(key): self._plain(entry) for key, entry in value.items()}
        return list(map(self._plain, value)) if isinstance(value, list) else value

    def _labels(self, labels: dict[str, str]) -> dict[str, str]:
        return {self._rename(key): self._label_value(key, value) for key, value in labels.items()}

    def _label_value(self, key: str, value: str) -> str:
        if key == DEFAULT_TOLERATIONS:
            return _TOLERATIONS_PIECE.sub(lambda found: found[1] or self._rename(found[0]), value)
        if key in (vgpu.REGISTER, vgpu.ASSIGNED):
            return _CARD_FIELD.sub(lambda found: self._card_field(found[0]), value)
        if key == vgpu.HANDSHAKE:
            return "Deleted" if "Deleted" in value else ""
        if key in (_ACKNOWLEDGE, vgpu.MODE):
            return self._renamer.term(value)
        return value if value[:1].isdigit() and holds_amount(key) and _AMOUNT.fullmatch(value) else self._rename(value)

    def _card_field(self, field: str) -> str:
        """A card's figures and mode stay, and of its model the vendor. Its UUID is a name."""
        if vgpu.VENDOR in field:
            return vgpu.VENDOR
        return field if _AMOUNT.fullmatch(field) else self._renamer.term(field)

    def _requirement(self, written: Json) -> Json:
        key = written.get("key", "")
        return {
            "key": self._rename(key),
            "operator": self._rename(written.get("operator", "")),
            "values": [self._label_value(key, value) for value in written.get("values", ())],
        }

    def _topology_values(self, written: Json) -> Json:
        """Kueue factors out what the values share, and the parts of a name have no pseudonyms."""
        prefix, suffix = written.get("prefix", ""), written.get("suffix", "")
        return {"roots": [self._rename(prefix + root + suffix) for root in written.get("roots", ())]}

    def _resource_version(self, version: str) -> str:
        return version if version.isdecimal() else self._rename(version)

    def _cpu_list(self, cpus: str) -> str:
        return cpus if _CPU_LIST.fullmatch(cpus) else self._rename(cpus)

    def _role(self, role: str) -> str:
        """`Worker` must go on matching the pod set `worker`."""
        return self._rename(role.lower()).capitalize()

    def _external_framework(self, framework: str) -> str:
        """It is written as `Kind.version.group`."""
        return ".".join(map(self._rename, framework.split(".", 2)))

    def _image(self, image: str) -> str:
        """A scheduler's version decides which rules apply, so it stays, without the registry."""
        found = _PUBLIC_IMAGE.fullmatch(image)
        return found["public"] + self._rename(found["rest"]) if found else self._rename(image)

    def _node_pattern(self, pattern: str) -> str:
        """A pattern cannot be translated, so it becomes the list of the nodes that it matches."""
        try:
            matches = volcano.RegexMatch(pattern).compiled().search
        except ValueError:
            return "("  # it could not be evaluated, and still cannot
        names = (re.escape(self._rename(node.name)) for node in self._original.all(Node) if matches(node.name))
        return f"^({'|'.join(names)})$"

    def _config_map(self, config_map: ConfigMap) -> Callable[[], Object]:
        """Its settings files are records too, and are written anew from those."""
        shell = self._rewriter.read(ConfigMap, [_without_provenance(replace(config_map, data={}))])
        keys = {file: key for file in settings.SETTINGS_FILES if (key := config_map.key_of(file)) is not None}
        texts = {key: self._settings(config_map, file) for file, key in keys.items()}
        for key in texts:
            self._rename(key)
        return lambda: replace(
            from_json(ConfigMap, shell()[0]), data={self._rename(key): text() for key, text in texts.items()}
        )

    def _settings(self, config_map: ConfigMap, file: type[settings.SettingsFile]) -> Callable[[], str]:
        try:
            parsed = config_map.settings(file)
        except ValueError:
            return lambda: invalid_text("the reason was left out with the names", file)
        if isinstance(parsed, settings.KueueConfiguration):
            # A pseudonym of a prefix is no prefix of the pseudonym, so the resources are listed.
            prefixes = parsed.resources.exclude_resource_prefixes
            excluded = sorted({*prefixes, *(t for t in self._renamer.tokens if t.startswith(prefixes) and "/" in t)})
            parsed = replace(parsed, resources=replace(parsed.resources, exclude_resource_prefixes=tuple(excluded)))
        if isinstance(parsed, settings.AutoscalerStatus):
            pairs = zip(parsed.node_groups, group_labels(self._original, parsed.node_groups), strict=True)
            parsed = replace(parsed, node_groups=tuple(replace(g, queuelens_labels=labels) for g, labels in pairs))
        written = self._rewriter.read(file, [parsed])
        return lambda: settings_text(msgspec.json.decode(written()[0]), file)

    def _with_fingerprints(self, redacted: Iterable[bytes]) -> list[Object]:
        pods_on: defaultdict[str, list[Pod]] = defaultdict(list)
        for pod in self._original.all(Pod):
            pods_on[pod.spec.node_name].append(pod)
        pairs = zip(self._original.all(NodeResourceTopology), redacted, strict=True)
        return [self._with_fingerprint(nrt, from_json(type(nrt), raw), pods_on[nrt.name]) for nrt, raw in pairs]

    def _with_fingerprint(self, nrt: NodeResourceTopology, redacted: NodeResourceTopology, bound: list[Pod]) -> Object:
        """The hash covers pod names. A stale one is replaced too, or guesses at the names could be checked by it."""
        if not reported_fingerprint(nrt):
            return redacted
        counted = counted_pods(nrt, bound)
        pods = [(self._rename(pod.namespace), self._rename(pod.name)) for pod in counted or ()]
        signed = fingerprint([("", "stale")] if counted is None else pods)
        annotations = {key: signed if key == ANNOTATION else text for key, text in redacted.annotations.items()}
        return replace(
            redacted,
            metadata=replace(redacted.metadata, annotations=annotations),
            attributes=tuple(numa.Attribute(a.name, signed) if a.name == ATTRIBUTE else a for a in redacted.attributes),
        )
