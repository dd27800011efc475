import pytest

from dashboard.model.codec import from_json, to_json
from dashboard.model.core import Event, ObjectReference
from dashboard.model.kinds import KINDS
from dashboard.model.meta import Condition
from dashboard.model.pod import Waiting
from tests.support.records import filled


def kept(message):
    return Condition("Failed", message=message).message


@pytest.mark.parametrize(
    ("message", "left"),
    [
        ('unable to start: exec: "python train.py hunter2": not found', "unable to start: exec …"),
        ('Exec lifecycle hook ([sh -c wandb login hunter2]) for Container "main" failed', "Exec lifecycle hook …"),
        ("command 'login hunter2' exited with 1", "command …"),
        ("could not run train --api-key hunter2", "could not run train …"),
        ('spec.containers[0].env[1].value: Invalid value: "hunter2"', "spec.containers[0].env …"),
        ("mount failed\nMounting arguments: -o pw=hunter2\nOutput: denied", "mount failed\nMounting arguments …"),
        ("Job failed, last available logs (truncated):\nhunter2", "Job failed, last available logs …"),
        ("cannot reach postgres://app:hun/ter@2@db:5432/x today", "cannot reach postgres://db:5432 today"),
        ('Post "https://hooks.example/T0/hunter2?sig=hunter2": EOF', 'Post "https://hooks.example": EOF'),
        ("dial app:hunter2@tcp(db)", "dial …@tcp(db)"),
        ("denied: DB_PASSWORD=hunter2 is wrong", "denied: DB_PASSWORD=… is wrong"),
        ('got {"token": "hunter 2"}', 'got {"token": …}'),
        ("sent Authorization: Bearer hunter2", "sent Authorization: Bearer …"),
        ("rejected hf_hunter2hunter2hunter2 twice", "rejected … twice"),
        ("bad key -----BEGIN PRIVATE KEY-----\nhunter2", "bad key …"),
    ],
)
def test_commands_and_credentials_are_cut_out(message, left):
    assert kept(message) == left
    assert kept(left) == left


@pytest.mark.parametrize(
    "message",
    [
        "0/3 nodes are available: 3 node(s) had untolerated taint {env: prod}.",
        'secret "wandb" not found',
        'Back-off pulling image "registry.example/app:1@sha256:4f3b517f"',
        "exceeded quota: team, requested: secrets=1, used: secrets=9",
        "couldn't assign flavors to pod set exec: insufficient unused quota for cpu in flavor logs, 2 more needed",
        "Created pod: task--1-abcde",
    ],
)
def test_a_schedulers_message_stays_whole(message):
    assert kept(message) == message


def test_a_message_is_kept_only_for_a_reason_that_is_listed():
    about_pod, about_workload = ObjectReference(kind="Pod"), ObjectReference(kind="Workload")

    assert Event(involved_object=about_pod, reason="FailedScheduling", message="said").message == "said"
    assert Event(involved_object=about_workload, reason="New", message="said").message == "said"
    assert Event(involved_object=about_pod, reason="Unhealthy", message="said").message == ""
    assert (Waiting("ErrImagePull", "said").message, Waiting("RunContainerError", "said").message) == ("said", "")
    assert Condition("KernelDeadlock", message="said").message == ""


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
def test_every_message_of_every_kind_is_trimmed_when_it_is_read(kind):
    written = to_json(filled(kind, lambda field: "run --key=hunter2" if field.endswith("message") else "Failed"))

    assert b"hunter2" not in to_json(from_json(kind, written)), "Call trim_message in the record's __post_init__"
