"""Settings of Volcano that do not do what they seem to say."""

from collections.abc import Iterator

from dashboard.diagnosis.checks import unread
from dashboard.diagnosis.codes import FindingType, Lesson, Severity
from dashboard.diagnosis.index import Index
from dashboard.diagnosis.schedulers.volcano.case import STOCK_SETTINGS_LIMIT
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

VOLCANO_VERSION_SKEW = FindingType(
    code="config/volcano-version-skew",
    title="Volcano's programs may differ in version",
    meaning="A scheduler and a controller of different releases can disagree on a PodGroup, and then refuse it.",
    detected="Their image tags differ, or one is `latest` with `imagePullPolicy: IfNotPresent`.",
    fix="Pin the scheduler, controller and webhook images to one release.",
    limits="Two tags may name the same image. Images that are named by digest alone are not compared.",
    severity=Severity.WARNING,
)
VOLCANO_CONF_REJECTED = FindingType(
    code="config/volcano-conf-rejected",
    title="Volcano rejects its settings",
    meaning="The scheduler drops a file that it cannot read, and goes on with its previous or built-in settings.",
    detected="`volcano-scheduler.conf` is not valid YAML of the right shape, or names an unknown action.",
    fix="Correct the file. The scheduler reads it again without a restart.",
    limits="Releases 1.12 and 1.13 skip only the unknown action. The previous settings cannot be seen.",
    severity=Severity.ERROR,
)
VOLCANO_UNKNOWN_PLUGIN = FindingType(
    code="config/volcano-unknown-plugin",
    title="Unknown Volcano plugin",
    meaning="The scheduler skips a plugin that it does not know, so a misspelt one is simply off.",
    detected="A tier names a plugin that Volcano 1.15.1 does not register.",
    fix="Correct the name.",
    limits="It may be a plugin of your own, or of a newer release.",
    severity=Severity.WARNING,
)
ENQUEUE_GATE_SHADOWED = FindingType(
    code="config/enqueue-gate-shadowed",
    title="An enqueue gate is never asked",
    meaning="When one tier of plugins lets a job in, later tiers are not asked, so their gates do nothing.",
    detected="The overcommit, proportion, capacity and resourcequota plugins that are on are in different tiers.",
    fix="Put those plugins in one tier.",
    limits="The check that a queue makes for each pod still applies, whatever the tier.",
    severity=Severity.WARNING,
)
QUEUE_FIELD_IGNORED = FindingType(
    code="config/queue-field-ignored",
    title="Queue field has no effect",
    meaning="Proportion reads `weight` and capacity reads `deserved`. Only capacity's hierarchy reads `parent`.",
    detected="A Queue sets a field that the scheduler's plugins do not read.",
    fix="Use the field that your plugin reads, or change the plugin.",
    limits=STOCK_SETTINGS_LIMIT,
    lesson=Lesson.VOLCANO_SHARES,
    severity=Severity.NOTICE,
)
CAPABILITY_ZERO_IS_UNLIMITED = FindingType(
    code="config/capability-zero-is-unlimited",
    title="A capability of 0 is unlimited",
    meaning="Volcano reads 0 CPUs or 0 memory as no limit at all. Only for devices does 0 mean none.",
    detected="A Queue's `capability` has `cpu` or `memory` set to 0.",
    fix="To stop the queue, close it or set a tiny capability such as `1m`. For no limit, leave the key out.",
    limits="The 0 may be meant as unlimited.",
    severity=Severity.WARNING,
)
CAPABILITY_OMITS_RESOURCE = FindingType(
    code="config/capability-omits-resource",
    title="Capability leaves out a device",
    meaning="Up to 1.8.1, a capability that lists one device allows none of any device that it does not list.",
    detected="On such a release, nodes offer a device that the capability leaves out while it lists another.",
    fix="List every device in the capability, or upgrade to 1.8.2 or later.",
    limits="Needs the Nodes, and an image tag that gives the version.",
    severity=Severity.WARNING,
)
GUARANTEE_EXCEEDS_CLUSTER = FindingType(
    code="config/guarantee-exceeds-cluster",
    title="Guarantees exceed the cluster",
    meaning="Nothing is left for queues without a guarantee, and up to 1.10 the scheduler crashes.",
    detected="The guarantees of the top-level queues add up to more than the nodes' allocatable resources.",
    fix="Lower the guarantees, or bring back the nodes that were lost.",
    limits="An autoscaler may add the missing nodes, but it sees no pods of groups that are still Pending.",
    lesson=Lesson.VOLCANO_SHARES,
    severity=Severity.ERROR,
)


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
    yield VOLCANO_VERSION_SKEW(scheduler.deployment, summary, evidence)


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
    yield VOLCANO_CONF_REJECTED(config_map, summary, (f"The actions are {', '.join(ACTIONS)}.",))


def _unknown_plugins(settings: VolcanoSettings, config_map: ConfigMap) -> Iterator[Finding]:
    if unknown := [name for name in settings.plugins if name not in PLUGINS]:
        meant = [f"{name!r} to {near}" for name in unknown if (near := nearest_name(name, PLUGINS))]
        yield VOLCANO_UNKNOWN_PLUGIN(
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
        yield ENQUEUE_GATE_SHADOWED(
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
        yield QUEUE_FIELD_IGNORED(queue, summary, settings.notes if settings.assumed else ())


def _zero_capability(queue: VolcanoQueue) -> Iterator[Finding]:
    if zeros := [name for name, amount in amounts(queue.spec.capability).items() if not (amount or is_device(name))]:
        yield CAPABILITY_ZERO_IS_UNLIMITED(
            queue,
            f"Queue {queue.name} has a {listed(zeros)} capability of 0, which Volcano reads as unlimited, not as none.",
        )


def _omitted_devices(tree: QueueTree, queue: VolcanoQueue) -> Iterator[Finding]:
    offered = [name for name, amount in sorted((tree.total or {}).items()) if amount and tree.settings.counts(name)]
    if omitted := [n for n in offered if n not in queue.spec.capability and tree.capability(queue.name, n) == 0]:
        yield CAPABILITY_OMITS_RESOURCE(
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
            yield GUARANTEE_EXCEEDS_CLUSTER(
                tree.queues[name],
                f"Volcano's queues are guaranteed {human(resource, guaranteed[resource])} in all, "
                f"{number(resource, tree.guarantee(name)[resource])} to {name}, but the nodes hold "
                f"{number(resource, held.get(resource, 0))}; {effect}.",
                fix=f"Lower the guarantees by {human(resource, guaranteed[resource] - held.get(resource, 0))} in all.",
            )
