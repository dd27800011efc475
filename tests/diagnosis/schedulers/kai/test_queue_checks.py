import pytest

from dashboard.diagnosis.report import analyse
from tests.support.build import listing, node, pod
from tests.support.gang import pod_group

UNLIMITED = {"quota": -1, "limit": -1}


def queue(name, allocated="0", parent="", **gpu):
    return {
        "apiVersion": "scheduling.run.ai/v2",
        "kind": "Queue",
        "metadata": {"name": name},
        "spec": {"parentQueue": parent, "resources": {"gpu": UNLIMITED | gpu, "cpu": UNLIMITED, "memory": UNLIMITED}},
        "status": {"allocated": {"nvidia.com/gpu": allocated}},
    }


def verdict(reason, *queues, gpu=2, fraction=None):
    group = pod_group(minimum=1, api="scheduling.run.ai/v2alpha2")
    group["spec"]["queue"] = "ocr"
    group["status"] = {"schedulingConditions": [{"reasons": [{"reason": reason, "message": "KAI's words"}]}]}
    annotations = {"pod-group-name": "train"} | ({"gpu-fraction": fraction} if fraction else {})
    member = pod("p", gpu=gpu, spec={"schedulerName": "kai-scheduler"}, meta={"annotations": annotations})
    (found,) = analyse(listing(group, member, node("n", gpu=8), *queues)).verdicts
    return found


@pytest.mark.parametrize(("quota", "outlook", "short_by"), [(4, "waiting", "1"), (1, "stuck", "4")])
def test_a_job_over_quota_waits_unless_it_alone_exceeds_it(quota, outlook, short_by):
    found = verdict("NonPreemptibleOverQuota", queue("ocr", "3", quota=quota))
    assert (found.cause.code, found.outlook) == ("kai/non-preemptible-over-quota", outlook)
    assert (found.cause.facts.strings()["short_by"], found.queue, found.scheduler_said) == (
        short_by,
        "ocr",
        "KAI's words",
    )


def test_fractions_of_a_gpu_are_counted_exactly():
    found = verdict("NonPreemptibleOverQuota", queue("ocr", "250m", quota=0.5), gpu=0, fraction="0.5")
    assert found.cause.facts.strings()["short_by"] == "250m"


def test_the_limit_may_be_a_parents():
    cause = verdict("OverLimit", queue("ocr", "1", parent="company"), queue("company", "5", limit=6)).cause
    assert (cause.code, cause.root) == ("kai/over-limit", "Queue/company")


def test_a_reason_that_the_queue_does_not_bear_out_is_no_cause():
    cause = verdict("OverLimit", queue("ocr", "2", limit=4)).cause
    assert cause.code == "unknown/cannot-tell" and "do not bear that out" in cause.summary


def test_a_queue_is_missing_only_while_it_is():
    assert verdict("QueueDoesNotExist", queue("ocr2")).cause.facts.strings() == {"queue": "ocr", "did_you_mean": "ocr2"}
    assert verdict("QueueDoesNotExist", queue("ocr")).cause.code == "unknown/cannot-tell"
