"""`queuelens doctor`: which kinds and rights are missing, which answers suffer, and what to ask for."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass

import click

from dashboard.access.settings import AccessError, lets_tenants_in
from dashboard.cli.affected_answers import AFFECTED_ANSWERS
from dashboard.cli.options import SourceChoice, output_option, source_options
from dashboard.model.codec import Json
from dashboard.model.kinds import KINDS, resource_name
from dashboard.model.meta import Object
from dashboard.model.owners import Deployment
from dashboard.model.pod import Pod
from dashboard.model.snapshot import Coverage, Origin, Snapshot, State
from dashboard.model.words import plural, printable
from dashboard.queries.answer import Answer, coverage_header, to_json
from dashboard.sources.cluster.access import Access, check_access
from dashboard.sources.cluster.rbac import least_rules
from dashboard.sources.cluster.reviews import REVIEW_RULE
from dashboard.sources.cluster.targets import Target
from dashboard.sources.configmaps import mounted
from dashboard.sources.file_errors import DUMP_COMMAND
from dashboard.whatif.commands import cluster_note, kubectl

_ROLE = "queuelens"
_REVIEW_RIGHT: Json = {
    "apiGroup": REVIEW_RULE["apiGroups"][0],
    "resource": REVIEW_RULE["resources"][0],
    "namespace": None,
    "name": None,
    "verbs": REVIEW_RULE["verbs"],
}


@dataclass(frozen=True, slots=True)
class _Kind:
    kind: type[Object]
    coverage: Coverage
    objects: int
    refused: Sequence[tuple[Target, tuple[str, ...]]]

    @property
    def seen(self) -> bool:
        return self.coverage.state in (State.READ, State.NOT_INSTALLED)

    @property
    def lacking(self) -> bool:
        return not self.seen or bool(self.refused)

    @property
    def suffers(self) -> str:
        if not self.seen:
            return AFFECTED_ANSWERS[self.kind]
        return "the dashboard, which can only list this kind again and again, and says so" if self.refused else ""


class DoctorAnswer(Answer, frozen=True):
    kinds: list[Json]
    missing_rights: list[Json]
    cluster_role: Json | None


@click.command("doctor")
@source_options
@click.option("-n", "--namespace", help="Also try this namespace, for kinds that may not be listed everywhere.")
@output_option
def command(source: SourceChoice, namespace: str | None, output: str) -> None:
    """Say which kinds and rights are missing, and what to ask for.

    Tries to list and to watch each kind. With QUEUELENS_TENANTS=true, it also tries an access review. With --from,
    says what the file lacks.
    """
    source.refuse_a_tenant("doctor checks the rights that queuelens itself needs, in every namespace")
    try:
        tenants = lets_tenants_in(os.environ)
    except AccessError as error:
        raise click.UsageError(str(error)) from error
    live = source.live
    access = check_access(source.kubeconfig, source.context, namespace, tenants) if live else Access(source.read(), {})
    snapshot = access.snapshot
    kinds = [
        _Kind(
            kind,
            snapshot.coverage(kind),
            len(snapshot.all(kind)),
            [r for r in access.refused.items() if r[0].kind is kind],
        )
        for kind in KINDS
    ]
    missing = [_right_json(target, verbs) for target, verbs in access.refused.items()]
    if access.may_review is False:
        missing.append(_REVIEW_RIGHT)
    role = _cluster_role(snapshot, tenants) if missing else None
    answer = DoctorAnswer(
        **coverage_header(snapshot, [row.kind for row in kinds if not row.seen]),
        kinds=list(map(_kind_json, kinds)),
        missing_rights=missing,
        cluster_role=role,
    )
    if output == "text":
        _print_text(snapshot, kinds, answer)
    else:
        print(to_json(answer))


def _cluster_role(snapshot: Snapshot, tenants: bool) -> Json:
    """The whole role and not only what is missing, so that applying it again never takes a right away."""
    rules = least_rules(config_maps=[name for _, name in mounted(snapshot.all(Deployment), snapshot.all(Pod))])
    return {
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRole",
        "metadata": {"name": _ROLE},
        "rules": [*rules, REVIEW_RULE] if tenants else rules,
    }


def _kind_json(row: _Kind) -> Json:
    return {
        "resource": resource_name(row.kind),
        "kind": row.kind.KIND,
        "state": row.coverage.state,
        "objects": row.objects,
        "namespaces": sorted(row.coverage.namespaces),
        "note": row.coverage.note or None,
        "suffers": row.suffers or None,
    }


def _right_json(target: Target, verbs: Sequence[str]) -> Json:
    return {
        "apiGroup": target.kind.GROUP,
        "resource": target.kind.PLURAL,
        "namespace": target.namespace or None,
        "name": target.name or None,
        "verbs": verbs,
    }


def _print_text(snapshot: Snapshot, kinds: Sequence[_Kind], answer: DoctorAnswer) -> None:
    from dashboard.cli.terminal import Terminal

    out, role = Terminal(), answer.cluster_role
    out.header(answer)
    lacking = [row for row in kinds if row.lacking]
    unreviewed = _REVIEW_RIGHT in answer.missing_rights
    count = len(lacking) + unreviewed
    out.say((f"Something is missing for {plural(count, 'kind')}." if count else "No kind or right is missing.", "bold"))
    if unreviewed:
        out.say()
        out.say(("subjectaccessreviews.authorization.k8s.io", "bold"), "  ", (State.FORBIDDEN, "warning"))
        out.say("May not create them.", indent=2)
        out.say(("Affects: ", "dim"), "tenants, who are shown nothing", indent=2)
    for row in lacking:
        out.say()
        out.say((resource_name(row.kind), "bold"), "  ", (row.coverage.state, "warning"))
        for target, verbs in row.refused:
            out.say(f"May not {' or '.join(verbs)} {target}{'' if target.name else ' cluster-wide'}.", indent=2)
        if row.coverage.note and (row.coverage.namespaces or not row.refused):
            out.say(row.coverage.note, indent=2)
        out.say(("Affects: ", "dim"), row.suffers, indent=2)
    groups = {
        "Read": [f"{resource_name(row.kind)} ({row.objects:,})" for row in kinds if not row.lacking and row.objects],
        "No objects": [
            resource_name(row.kind) for row in kinds if row.coverage.state is State.READ and not row.objects
        ],
        "Not installed, so not needed": [
            resource_name(r.kind) for r in kinds if r.coverage.state is State.NOT_INSTALLED
        ],
    }
    for title, names in groups.items():
        if names:
            out.heading(title)
            out.say(", ".join(names), indent=2)
    out.footer(answer, [row.coverage.note for row in kinds if row.seen and row.coverage.note], unchecked=())
    # What is to be copied is printed plainly: the terminal's wrapping would put line ends into it.
    if role:
        out.heading("Ask an administrator to apply this role, and to bind it to your account")
        print(_as_yaml(role))
        binding = (_ROLE, f"--clusterrole={_ROLE}", "--user=YOUR_USER")
        lines = (cluster_note(snapshot.source), kubectl(snapshot.source, "create clusterrolebinding", *binding))
        print(*(f"# {printable(line)}" for line in lines if line), sep="\n")
    elif lacking and snapshot.source.origin is Origin.FILES:
        out.heading("For a dump with every kind, run `queuelens snapshot dump.json.gz` against the cluster, or")
        print(DUMP_COMMAND)


def _as_yaml(role: Json) -> str:
    """A rule to a line. JSON is valid YAML, and quotes whatever a cluster has called its ConfigMaps."""
    head = f"apiVersion: {role['apiVersion']}\nkind: {role['kind']}\nmetadata:\n  name: {_ROLE}\nrules:"
    return "\n".join([head, *(f"- {json.dumps(rule)}" for rule in role["rules"])])
