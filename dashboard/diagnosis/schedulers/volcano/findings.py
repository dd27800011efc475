"""Settings of Volcano that do not do what they seem to say."""

from collections.abc import Iterator

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.schedulers.volcano.health import controller_of
from dashboard.diagnosis.schedulers.volcano.state import settings_of, tree_of
from dashboard.diagnosis.verdict import Finding, Unchecked
from dashboard.model.core import ConfigMap, Node
from dashboard.model.quantity import amounts, total
from dashboard.model.spelling import nearest_name
from dashboard.model.volcano import VolcanoQueue
from dashboard.model.words import human, listed, number
from dashboard.quota.volcano.components import Component
from dashboard.quota.volcano.settings import ACTIONS, GATES, PLUGINS, VolcanoSettings
from dashboard.quota.volcano.tree import ROOT, QueueTree, is_device


def findings(index: Index) -> Iterator[Finding | Unchecked]:
    settings = settings_of(index)
    yield from _version_skew(settings.scheduler, controller_of(index))
    if settings.config_map:
        yield from _conf_rejected(settings, settings.config_map)
        yield from _unknown_plugins(settings, settings.config_map)
        yield from _gate_shadowed(settings, settings.config_map)
    if queues := index.snapshot.all(VolcanoQueue):
        tree = tree_of(index)
        for queue in queues:
            yield from _fields_ignored(settings, queue)
            yield from _zero_capability(queue)
            yield from _omitted_devices(tree, queue)
        yield from _guarantees(index, tree)


def _version_skew(scheduler: Component, controller: Component) -> Iterator[Finding]:
    if scheduler.deployment is None:
        return
    parts = {"scheduler": scheduler, "controller": controller}
    containers = {name: part.container for name, part in parts.items() if part.container}
    cached = [n for n, c in containers.items() if parts[n].tag == "latest" and c.image_pull_policy == "IfNotPresent"]
    if scheduler.tag and controller.tag and scheduler.tag != controller.tag:
        summary = (
            f"Volcano's scheduler is {scheduler.tag} but its controller is {controller.tag}; "
            "the two can disagree on what a PodGroup asks for."
        )
    elif cached:
        summary = (
            f"The image tag of Volcano's {listed(cached)} is latest with IfNotPresent, so a node runs "
            "whichever release it has cached, and the two can differ."
        )
    else:
        return
    evidence = tuple(f"The {name}'s image is {container.image}." for name, container in containers.items())
    yield Finding("config/volcano-version-skew", scheduler.deployment, summary, evidence)


def _conf_rejected(settings: VolcanoSettings, config_map: ConfigMap) -> Iterator[Finding]:
    if settings.rejected:
        summary = (
            f"Volcano rejects this whole file because {settings.rejected}, "
            "and runs on its previous or built-in settings instead."
        )
    elif settings.skipped_actions:
        summary = f"Volcano does not know the action {settings.skipped_actions[0]!r}, and skips it."
    else:
        return
    yield Finding("config/volcano-conf-rejected", config_map, summary, (f"The actions are {', '.join(ACTIONS)}.",))


def _unknown_plugins(settings: VolcanoSettings, config_map: ConfigMap) -> Iterator[Finding]:
    if unknown := [name for name in settings.plugins if name not in PLUGINS]:
        meant = [f"{name!r} to {near}" for name in unknown if (near := nearest_name(name, PLUGINS))]
        yield Finding(
            "config/volcano-unknown-plugin",
            config_map,
            f"Volcano has no plugin named {listed([repr(name) for name in unknown])}, "
            "and skips it without a word unless it is one of your own.",
            fix=f"Correct {listed(meant)}." if meant else "",
        )


def _gate_shadowed(settings: VolcanoSettings, config_map: ConfigMap) -> Iterator[Finding]:
    tiers = [
        [p.name for p in tier if p.name in GATES and p.enable_job_enqueued is not False] for tier in settings.tiers
    ]
    gated = [tier for tier in tiers if tier]
    if shadowed := [name for tier in gated[1:] for name in tier if name not in gated[0]]:
        yield Finding(
            "config/enqueue-gate-shadowed",
            config_map,
            f"Once {listed(gated[0])} lets a job in, Volcano never asks {listed(shadowed)} in a later tier, "
            "so jobs are let in and get pods that it would have refused.",
            fix=f"Put {listed([*gated[0], *shadowed], most=len(GATES))} in one tier.",
        )


def _fields_ignored(settings: VolcanoSettings, queue: VolcanoQueue) -> Iterator[Finding]:
    spec, ignored = queue.spec, []
    # The webhook demands deserved >= guarantee, so an equal one was written only to please it.
    if settings.share_plugin == "proportion" and spec.deserved and spec.deserved != spec.guarantee.resource:
        ignored.append("deserved (the proportion plugin divides by weight)")
    if settings.share_plugin == "capacity" and spec.weight not in (None, 1):
        ignored.append(f"weight of {spec.weight} (the capacity plugin goes by deserved)")
    if not settings.hierarchy and spec.parent not in ("", ROOT):
        ignored.append(f"parent {spec.parent} (that needs the capacity plugin with enableHierarchy)")
    if ignored:
        who = "With its stock settings, Volcano" if settings.assumed else "Volcano"
        summary = f"{who} ignores queue {queue.name}'s {listed(ignored)}."
        yield Finding("config/queue-field-ignored", queue, summary, settings.notes if settings.assumed else ())


def _zero_capability(queue: VolcanoQueue) -> Iterator[Finding]:
    if zeros := [name for name, amount in amounts(queue.spec.capability).items() if not (amount or is_device(name))]:
        yield Finding(
            "config/capability-zero-is-unlimited",
            queue,
            f"Queue {queue.name} has a {listed(zeros)} capability of 0, which Volcano reads as unlimited, not as none.",
        )


def _omitted_devices(tree: QueueTree, queue: VolcanoQueue) -> Iterator[Finding]:
    offered = [name for name, amount in sorted((tree.total or {}).items()) if amount and tree.settings.counts(name)]
    if omitted := [n for n in offered if n not in queue.spec.capability and tree.capability(queue.name, n) == 0]:
        yield Finding(
            "config/capability-omits-resource",
            queue,
            f"Queue {queue.name}'s capability lists a device but not {listed(omitted)}, which Volcano "
            f"{tree.settings.scheduler.tag} reads as 0, so no job in it that asks for that can start.",
            fix=f"Add {listed(omitted, most=len(omitted))} to its capability, or upgrade to 1.8.2 or later.",
        )


def _guarantees(index: Index, tree: QueueTree) -> Iterator[Finding | Unchecked]:
    names = tree.children(ROOT) if tree.settings.hierarchy else list(tree.queues)
    guaranteed = {resource: amount for resource, amount in total(map(tree.guarantee, names)).items() if amount}
    if guaranteed and (gap := unread(index.snapshot, "comparing Volcano's guarantees with the cluster", Node)):
        yield gap
        return
    held = tree.total or {}
    crashes = tree.settings.version < (1, 11, 0)
    effect = "that crashes this release's scheduler" if crashes else "queues without a guarantee get none"
    for name in names:
        over = [r for r, amount in tree.guarantee(name).items() if amount and guaranteed[r] > held.get(r, 0)]
        if over:
            resource = over[0]
            yield Finding(
                "config/guarantee-exceeds-cluster",
                tree.queues[name],
                f"Volcano's queues are guaranteed {human(resource, guaranteed[resource])} in all, "
                f"{number(resource, tree.guarantee(name)[resource])} to {name}, but the nodes hold "
                f"{number(resource, held.get(resource, 0))}; {effect}.",
                fix=f"Lower the guarantees by {human(resource, guaranteed[resource] - held.get(resource, 0))} in all.",
            )
