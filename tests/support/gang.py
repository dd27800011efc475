"""Builders of gangs, and of the rules that tie their pods to nodes and to each other."""

import json

from dashboard.model.codec import from_builtins
from dashboard.model.core import Namespace, Node
from dashboard.model.pod import Pod, PodTemplate
from dashboard.placement.fleet import Fleet
from dashboard.placement.requests import Members, pod_requests
from dashboard.placement.usage import NodeUsage, Occupant
from tests.support.build import ago, listing, obj, pod, verdict_for

SCHEDULER = "scheduler-plugins-scheduler"
GROUP_LABEL = "scheduling.x-k8s.io/pod-group"
HOSTNAME = "kubernetes.io/hostname"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def pod_group(name="train", minimum=1, ns="team", api="scheduling.x-k8s.io/v1alpha1", **spec):
    return obj(api, "PodGroup", name, ns, spec={"minMember": minimum, **spec})


def member(name, group="train", *, spec=None, meta=None, **rest):
    meta = meta or {}
    labels = {GROUP_LABEL: group, **meta.get("labels", {})}
    return pod(name, spec={"schedulerName": SCHEDULER, **(spec or {})}, meta=meta | {"labels": labels}, **rest)


def gang(count, name="train", *, minimum=None, group=None, **each):
    """A PodGroup and `count` pods, built with the keywords of `pod`."""
    pods = [member(f"{name}-{i}", name, **each) for i in range(count)]
    return [pod_group(name, minimum or count, **(group or {})), *pods]


def train(*objects):
    """The verdict on the job `train` in a cluster of these objects."""
    return verdict_for(listing(*objects), "train")


def codes(verdict):
    return [cause.code for cause in (verdict.cause, *verdict.also)]


def scheduler_config(*plugins, name=SCHEDULER, profile=None, **settings):
    enabled = {"plugins": {"multiPoint": {"enabled": [{"name": plugin} for plugin in plugins]}}}
    text = json.dumps({"profiles": [{"schedulerName": name, **enabled, **(profile or {})}], **settings})
    return obj("v1", "ConfigMap", "scheduler-config", "scheduler-plugins", data={"scheduler-config.yaml": text})


def event(about, reason, message="", *, kind="Warning", age=5):
    meta = about["metadata"]
    involved = {"kind": about["kind"], **{key: meta[key] for key in ("name", "namespace", "uid")}}
    body = {"involvedObject": involved, "type": kind, "reason": reason, "message": message, "lastTimestamp": ago(age)}
    return obj("v1", "Event", f"{meta['name']}.{reason}", meta["namespace"], age=age, **body)


def taint(key, value="", effect="NoSchedule"):
    return {"key": key, "value": value, "effect": effect}


def node_affinity(*terms):
    """Each term is a list of (key, operator, *values)."""
    written = [{"matchExpressions": [{"key": k, "operator": o, "values": v} for k, o, *v in term]} for term in terms]
    return {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": written}}}}


def pod_affinity(key, labels, *, anti=False, **term):
    written = {"topologyKey": key, "labelSelector": {"matchLabels": labels}, **term}
    return {"affinity": {"podAntiAffinity" if anti else "podAffinity": {REQUIRED: [written]}}}


def spread(key, labels, **constraint):
    hard = {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {"matchLabels": labels}}
    return {"topologySpreadConstraints": [{"topologyKey": key, **hard, **constraint}]}


def host_port(number, **port):
    """On a sidecar, so that it can stand beside the requests of the main container."""
    return {"initContainers": [{"name": "proxy", "restartPolicy": "Always", "ports": [{"hostPort": number, **port}]}]}


def shape(count=1, spec=None, labels=None, **amounts):
    one = from_builtins(Pod, pod("member", spec=spec, meta={"labels": labels}, **amounts))
    return Members("", "team", PodTemplate(one.metadata, one.spec), pod_requests(one), count)


def usage_of(nodes, pods=(), namespaces=()):
    fleet = Fleet([from_builtins(Node, n) for n in nodes], [from_builtins(Namespace, n) for n in namespaces])
    return NodeUsage(fleet, [Occupant.of(from_builtins(Pod, each)) for each in pods])
