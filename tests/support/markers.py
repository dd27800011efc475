"""Plants a marker in all that belongs to a namespace, so that a test can tell whose words it is looking at."""

import re

_MARKER = re.compile(r"zq\d{3}x", re.IGNORECASE)
_UID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_WORD = re.compile(r"\w(?:[\w./-]*\w)?")
_AFTER_NAMESPACE = re.compile(r'[Nn]amespace[ =:"]+$')
_NAME_LABEL = "kubernetes.io/metadata.name"
_NAMES_THAT_RULES_KNOW = {"default", "main", "cpu", "memory", "pods"}
_HOLDS_NO_NAME = {"apiVersion", "kind", "type", "reason", "resource", "resources", "schedulerName", "fieldsV1"}


class Markers:
    """One marker for each namespace, in their order. The platform's own keep their names, which rules look for."""

    def __init__(self, objects, keeping=None):
        """With `keeping`, every namespace but that one gets another marker than it would without."""
        self._objects = objects
        namespaces = sorted({_home(each) for each in objects} - {""})
        platform = {_home(each) for each in objects if each["kind"] == "Lease"}
        self._of = {
            name: f"zq{place:02}{int(keeping not in (None, name))}x"
            for place, name in enumerate(namespaces)
            if name not in platform and not name.endswith("-system")
        }
        shared = {each["metadata"].get("name") for each in objects if not _home(each)} | _NAMES_THAT_RULES_KNOW
        named = (each for each in objects if each["kind"] != "Namespace" and _home(each) in self._of)
        self._names = {(_home(each), each["metadata"]["name"]) for each in named} - {
            (namespace, name) for namespace in self._of for name in shared
        }
        self._uids = {each["metadata"].get("uid"): _home(each) for each in objects if _home(each) in self._of}
        in_use = {_home(each) for each in objects if each["kind"] != "Namespace"}
        self.namespaces = [name for name in namespaces if name in in_use]
        """Those that hold an object. The others all see the same."""

    def renamed(self, namespace):
        return f"{self._of[namespace]}-{namespace}" if namespace in self._of else namespace

    def planted(self):
        """The objects with marked namespaces, names, labels, annotations, images and messages."""
        return [self._plant(each) for each in self._objects]

    def leaks(self, text, namespace):
        """Each marker and UID in the text that is not this namespace's, with what stands around it."""
        found = [match for match in _MARKER.finditer(text) if match[0].lower() != self._of.get(namespace)]
        found += [match for match in _UID.finditer(text) if self._uids.get(match[0], namespace) != namespace]
        return [text[max(match.start() - 80, 0) : match.end() + 60] for match in found]

    def _plant(self, original):
        home = _home(original)
        obj = self._marked(original, "", home)
        if marker := self._of.get(home):
            meta = obj["metadata"]
            meta["labels"] = {**(meta.get("labels") or {}), "project": f"{marker}-project", f"{marker}-key": "true"}
            meta["annotations"] = {**(meta.get("annotations") or {}), "note": f"{marker} note"}
            if obj["kind"] == "Namespace":
                meta["name"] = self.renamed(home)
        return obj

    def _marked(self, value, key, home):
        if key in _HOLDS_NO_NAME:
            return value
        if isinstance(value, dict):
            home = value["namespace"] if isinstance(value.get("namespace"), str) else home
            if value.get("key") == _NAME_LABEL:
                return value | {"values": [self.renamed(each) for each in value.get("values", ())]}
            return {inner: self._marked(each, inner, home) for inner, each in value.items()}
        if isinstance(value, list):
            return [self._marked(each, key, home) for each in value]
        if not isinstance(value, str):
            return value
        if key in ("namespace", "namespaces", _NAME_LABEL) or key.endswith("-namespace"):
            return self.renamed(value)
        text = _WORD.sub(lambda match: self._word(match, home), value)
        if home in self._of and key == "image":
            return f"{self._of[home]}.example/{text}"
        return f"{text} [{self._of[home]} said]" if home in self._of and key in ("message", "note") and text else text

    def _word(self, match, home):
        first, slash, rest = match[0].partition("/")
        if slash and first in self._of:
            return f"{self.renamed(first)}/{self._name(first, rest)}"
        if _AFTER_NAMESPACE.search(match.string, max(match.start() - 12, 0), match.start()):
            return self.renamed(match[0])
        return self._name(home, match[0])

    def _name(self, namespace, name):
        return f"{self._of[namespace]}-{name}" if (namespace, name) in self._names else name


def _home(obj):
    """An Event about a node is filed under `default`, but it is not about anything of that namespace."""
    meta = obj.get("involvedObject") or obj.get("regarding") or obj["metadata"]
    return meta["name"] if obj["kind"] == "Namespace" else meta.get("namespace", "")
