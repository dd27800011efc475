"""Text as people save it reads as the clean file does, or is refused with its line."""

import gzip
import json
from textwrap import indent

import pytest
import yaml

from tests.support.files import JOB, LIST, OBJECTS, QUEUE, read, refused, trimmed

CLEAN = f"{QUEUE}---\n{JOB}"
JSON = json.dumps(LIST, indent=4)
TABLE = "NAME    STATUS    AGE\ntrain   Running   3m\n"
HEADER = "date: 2026-01-01T00:00:00Z\nkind: kind v0.31.0 linux/amd64\nsource: lab\n"


def typed_list(obj):
    item = {key: value for key, value in obj.items() if key not in ("apiVersion", "kind")}
    return {"kind": obj["kind"] + "List", "apiVersion": obj["apiVersion"], "metadata": {}, "items": [item]}


FORMS = {
    "documents": CLEAN,
    "empty documents and comments": f"---\n---\n# Source: a.yaml\n{QUEUE}--- # next\n\n{JOB}...\n",
    "run together": QUEUE + JOB,
    "run together, kind first": "".join(yaml.dump({"kind": o["kind"], **o}, sort_keys=False) for o in OBJECTS),
    "yaml list": yaml.dump(LIST),
    "yaml list, items indented": f"apiVersion: v1\nitems:\n  # two\n{indent(yaml.dump(OBJECTS), '  ')}kind: List\n",
    "yaml lists appended": "".join(yaml.dump(LIST | {"items": [obj]}) for obj in OBJECTS),
    "yaml typed lists": yaml.dump_all(map(typed_list, OBJECTS)),
    "bare sequence": yaml.dump(OBJECTS),
    "the end of a list": yaml.dump(LIST).partition("items:\n")[2],
    "flow style": yaml.dump_all(OBJECTS, default_flow_style=True, explicit_start=True).replace("--- ", "---\n"),
    "json list": JSON,
    "json array": json.dumps(OBJECTS),
    "json lists in an array": json.dumps([LIST]),
    "json lines": "\n".join(map(json.dumps, OBJECTS)),
    "json appended": "".join(json.dumps(typed_list(obj)) for obj in OBJECTS),
    "json then yaml": json.dumps(OBJECTS[0]) + "\n" + JOB,
    "json below a prompt": f"[root@host ~]# kubectl get all -o json\n{JSON}\n[root@host ~]# ",
    "json in a fence": f"Here it is:\n\n```json\n{JSON}\n```\n",
    "prompts and a table": f"$ k get cq -o yaml\n{QUEUE}root@host:~# k get jobs\n{TABLE}\n$ k get job -o yaml\n{JOB}$ ",
    "warning above": f"Warning: v1beta1 is deprecated: use v1beta2\n{CLEAN}",
    "capture header": f"{HEADER}===== body =====\n{CLEAN}",
    "capture header with no rule": HEADER + CLEAN,
    "title that names the object": f"Name: train\nNamespace: team\n\n{CLEAN}",
    "heredoc": f"cat <<EOF | kubectl apply -f -\n{CLEAN}EOF\n",
    "heredoc, indented and open": "  cat <<'EOF' | kubectl apply -f -\n" + indent(CLEAN, "  "),
    "fences": f"# Queue\n\n- first this\n\n```yaml\n{QUEUE}```\nThen the job:\n\n{indent(JOB, '    ')}",
    "commented out": "kubectl get -o yaml\n" + indent(CLEAN, "# "),
    "quoted in mail": indent(CLEAN, "> "),
    "callouts": CLEAN.replace("research", "research <1>").replace("12", "12 <2>"),
    "colours": CLEAN.replace("kind", "\x1b[36mkind\x1b[0m"),
    "control characters": JSON.replace("train", "train\x08"),
    "non-breaking spaces": CLEAN.replace("  ", "\xa0\xa0"),
    "a key twice with one value": CLEAN.replace("  name: train\n", "  name: train\n" * 2),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "byte-order marks appended": QUEUE.encode("utf-8-sig") + JOB.encode("utf-8-sig"),
    "powershell yaml": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "powershell json": JSON.encode("utf-16"),
    "latin-1 comment": f"# café\n{CLEAN}".encode("latin-1"),
    "gzipped twice": gzip.compress(gzip.compress(JSON.encode())),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_reads_as_the_clean_file(form):
    snapshot = read(FORMS[form])

    assert trimmed(snapshot) == OBJECTS
    assert snapshot.source.objects == {"ClusterQueue": 1, "Job": 1}


DESCRIBED = "Name:         train\nNamespace:    team\nLabels:       <none>\nSpec:\n  Parallelism:  3\n"
REFUSALS = {
    "describe": ("$ kubectl describe job\n" + DESCRIBED, 2, "kubectl describe"),
    "describe below an object": (f"{JOB}\n{DESCRIBED}", 9, "kubectl describe"),
    "lost indentation": (JOB.replace("  ", ""), 4, "indentation was lost"),
    "lost indentation below spec": (JOB.replace("  parallelism", "parallelism"), 7, "indentation was lost"),
    "mistyped version": (f"{JOB}---\n" + QUEUE.replace("v1beta2", "vlbeta2"), 9, "'kueue.x-k8s.io/vlbeta2'"),
    "mistyped kind": (QUEUE.replace("ClusterQueue", "clusterqueue"), 1, "mistyped ClusterQueue"),
    "mistyped group": (QUEUE.replace("x-k8s", "k8s"), 1, "mistyped ClusterQueue of kueue.x-k8s.io"),
    "mistyped in a json list": (JSON.replace("batch/v1", "v1"), 31, "mistyped Job of batch"),
    "the server's error": ('{"kind": "Status", "apiVersion": "v1", "message": "Unauthorized"}', 1, "Unauthorized"),
    "no version": (QUEUE.replace("/v1beta2", ""), 1, "mistyped"),
    "a key twice": (JOB + "  parallelism: 4\n", 8, "`parallelism` is written twice"),
    "a section twice": (JOB + "spec:\n  parallelism: 4\n", 8, "repeats a key"),
    "cut out": (QUEUE.replace("    - cpu\n", "    ...\n"), 8, "cut out"),
    "cut out at the margin": (JOB.replace("  namespace", "...\n  namespace"), 6, "cut off from its object"),
    "wrapped by the terminal": (JOB.replace("train", "tra\nin"), 6, "cut off from its object"),
    "no start": (JOB.partition("kind: Job\n")[2], 1, "lacks `apiVersion` and `kind`"),
    "yaml list cut short": (yaml.dump(LIST).partition("kind: List")[0], 22, "cut short"),
    "json cut short": (JSON[:60], 4, "cut short"),
    "json broken": ('{\n"kind": "List",\n"items": [,]}', 3, "not valid JSON"),
    "an item with no kind": ('{"kind": "List", "items": [\n\n{"metadata": {"name": "a"}}]}', 3, "lacks"),
    "a list of words": ('{"kind": "List", "items": ["a"]}', 1, "where a Kubernetes object should be"),
    "bad yaml in a list": (yaml.dump(LIST).replace("  name: train", "\tname: train"), 19, "not valid YAML"),
    "template": (JOB + "  {{- if .Values.suspend }}\n  suspend: true\n", 8, "render it first"),
    "numbered lines": (f"{JOB}\n1  apiVersion: v1\n2  kind: Pod\n", 9, "before `apiVersion`"),
    "wrapped in something else": ("definition:\n" + indent(JOB, "  "), 2, "not a Kubernetes object"),
    "binary": (JOB + "\0" + QUEUE, 8, "not JSON or YAML text"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_what_has_no_faithful_reading_is_refused_at_its_line(case):
    text, line, cause = REFUSALS[case]

    message = refused(text)

    assert message.startswith(f"Cannot read dump, line {line}: ")
    assert cause in message


def test_a_commented_out_object_beside_others_is_switched_off():
    assert read(indent(QUEUE, "# ") + JOB).source.objects == {"Job": 1}


def test_a_manifest_inside_a_block_scalar_is_only_text():
    holder = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\nstringData:\n  job: |\n" + indent(
        f"---\n{JOB}", "    "
    )

    assert read(holder).source.objects == {"Secret": 1}


@pytest.mark.parametrize("use", ["*id001", "*id001 # shared", "{<<: *id001}"])
def test_an_item_may_use_an_anchor_of_an_earlier_one(use):
    first = OBJECTS[1]
    text = yaml.dump(LIST | {"items": [first, first | {"metadata": {"name": "again"}}]}).replace("*id001", use)

    assert [job["spec"] for job in trimmed(read(text))] == [{"parallelism": 3}] * 2
