"""Each zone cause where it fires, and a near miss where it must not."""

import pytest

from dashboard.diagnosis.report import analyse
from tests.support.build import batch_job, listing, node, obj, paste, verdict_for
from tests.support.numa import (
    SCHEDULER,
    container,
    gang,
    nrt,
    pinned_pod,
    rejected_pod,
    scheduler_config,
    two_zones,
    zone,
)

FITS = "unknown/should-fit"
BARRED = "0/1 nodes are available: 1 invalid node topology data."


def verdict(*objects, **args):
    return verdict_for(listing(scheduler_config(**args), *objects), "sim")


def busy(name, *used, **options):
    """Two zones of 16 CPUs, with a running pod for each count of CPUs in use."""
    pods = [pinned_pod(f"{name}-holder-{i}", on=name, cpu=cpus) for i, cpus in enumerate(used) if cpus]
    return *two_zones(name, *(16 - cpus for cpus in used), counted=pods, **options), *pods


class TestIncomplete:
    def test_a_resource_that_no_zone_lists(self):
        found = verdict(node("a", cpu=32, memory="8Gi"), nrt("a", zone(cpu=16), zone(cpu=16)), *gang("sim", 2))
        assert (found.cause.code, found.cause.facts.strings()) == (
            "cosched/topology-incomplete",
            {"resource": "memory"},
        )
        assert not found.also

    def test_not_while_another_node_lists_it(self):
        partial = node("a", cpu=32, memory="8Gi"), nrt("a", zone(cpu=16), zone(cpu=16))
        assert verdict(*partial, *two_zones("b"), *gang("sim", 2)).cause.code == FITS


class TestExceedsZone:
    def test_one_cpu_more_than_a_zone(self):
        found = verdict(*two_zones("a"), *gang("sim", 17))
        assert found.cause.code == "numa/pod-exceeds-zone"
        assert found.cause.facts.strings() == {"resource": "cpu", "request": "17", "largest": "16", "short_by": "1"}
        assert (found.outlook, found.also, found.cause.funnel[-1].nodes) == ("stuck", (), 0)

    def test_exactly_a_zone_fits(self):
        assert verdict(*two_zones("a"), *gang("sim", 16)).cause.code == FITS

    def test_a_node_without_zones_passes_unchecked(self):
        assert verdict(*two_zones("a"), node("b", cpu=32, memory="8Gi"), *gang("sim", 17)).cause.code == FITS

    def test_not_under_a_profile_without_the_filter(self):
        assert verdict(*two_zones("a"), *gang("sim", 17), plugins=["Coscheduling"]).cause.code == FITS

    def test_without_the_config_map_the_message_shows_that_the_filter_runs(self):
        def cause(cpus, said):
            return verdict_for(listing(*two_zones("a"), *gang("sim", cpus, said=said)), "sim").cause

        assert cause(17, "1 cannot align pod").code == "numa/pod-exceeds-zone"
        assert cause(17, "something else").code.startswith("unknown/")
        assert "its NUMA zone cache may be what refuses" in cause(16, "1 cannot align pod").summary

    def test_a_third_container_finds_both_zones_taken(self):
        spec = {"containers": [container(name, cpu=10) for name in "abc"]}
        cause = verdict(*two_zones("a", scope="container"), *gang("sim", 1, spec=spec)).cause
        assert cause.summary == (
            "Container c needs 10 CPUs in one NUMA zone, but on a the best NUMA zone has only 6 "
            "after the containers before it even when empty."
        )


class TestNoZoneFree:
    def test_free_cpus_split_over_zones(self):
        found = verdict(*busy("a", 10, 9), *gang("sim", 8))
        assert found.cause.code == "numa/no-zone-free"
        assert found.cause.facts.strings() == {"resource": "cpu", "request": "8", "largest_free": "7"}
        assert found.outlook == "waiting"
        assert [blocker.job.name for blocker in found.cause.blockers.largest] == ["a-holder-0", "a-holder-1"]
        assert "On a, node-0 has 6 of the 8 CPUs; node-1 has 7 of the 8 CPUs." in found.cause.notes
        assert "The largest pod like it that fits has 7 CPUs and 1 GiB of memory (node-1 of a)." in found.cause.notes

    def test_one_zone_has_just_enough(self):
        assert verdict(*busy("a", 10, 8), *gang("sim", 8)).cause.code == FITS

    def test_members_use_up_their_zones_and_an_idle_node_will_never_do(self):
        found = verdict(*two_zones("a"), *gang("sim", 10, 10, 10))
        assert (found.cause.code, found.cause.facts.strings()["largest_free"], found.outlook) == (
            "numa/no-zone-free",
            "6",
            "stuck",
        )
        assert "only 2 of its 3 pods" in found.cause.summary

    def test_shapes_are_tried_in_either_order(self):
        # The 6 would take the only zone that holds the 10, unless the 10 comes first.
        assert verdict(*busy("a", 6, 10), *gang("sim", 6, 10)).cause.code == FITS

    def test_anti_affinity_and_zones_together(self):
        selector = {"matchLabels": {"scheduling.x-k8s.io/pod-group": "sim"}}
        terms = [{"labelSelector": selector, "topologyKey": "kubernetes.io/hostname"}]
        apart = {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}}
        nodes = *two_zones("a"), *busy("b", 10, 10)
        assert verdict(*nodes, *gang("sim", 8, 8)).cause.code == FITS
        assert verdict(*nodes, *gang("sim", 8, 8, spec=apart)).cause.code == "numa/no-zone-free"

    def test_a_daemon_set_never_leaves(self):
        daemons = obj("apps/v1", "DaemonSet", "agent", "team")
        pods = [pinned_pod(f"agent-{i}", on="a", cpu=9, meta={"owner": daemons}) for i in range(2)]
        found = verdict(*two_zones("a", 7, 7), *pods, *gang("sim", 8))
        assert (found.cause.code, found.outlook, found.cause.blockers.count) == ("numa/no-zone-free", "stuck", 0)

    def test_equal_gangs_get_equal_answers(self):
        snapshot = listing(scheduler_config(), *two_zones("a"), *gang("one", 10, 10, 10), *gang("two", 10, 10, 10))
        one, two = analyse(snapshot).verdicts
        assert one.cause.code == "numa/no-zone-free"
        assert one.cause.summary == two.cause.summary

    def test_unread_zones_give_no_verdict(self):
        found = verdict_for(paste(scheduler_config(), node("a", cpu=32, memory="8Gi"), *gang("sim", 8)), "sim")
        assert found.cause.code == "unknown/cannot-tell"
        assert "zone fit needs NodeResourceTopology objects" in found.cause.summary


class TestStale:
    GONE = (pinned_pod("gone", on="a", cpu=14),)

    def test_zones_that_count_a_pod_that_is_gone(self):
        found = verdict(*two_zones("a", 2, 2, counted=self.GONE), *gang("sim", 8))
        assert (found.cause.code, found.cause.facts.strings(), found.also) == (
            "cosched/topology-stale",
            {"node": "a"},
            (),
        )

    def test_not_where_the_pods_really_hold_what_the_zones_count(self):
        pods = [pinned_pod(f"new-{i}", on="a", cpu=10) for i in range(2)]
        found = verdict(*two_zones("a", 6, 6, counted=self.GONE), *pods, *gang("sim", 8))
        assert found.cause.code == "numa/no-zone-free"
        assert any("doubtful" in note for note in found.cause.notes)

    def test_not_where_the_gang_fits_anyway(self):
        assert verdict(*two_zones("a", 2, 16, counted=self.GONE), *gang("sim", 8)).cause.code == FITS

    @pytest.mark.parametrize(("counted", "code"), [(GONE, "cosched/topology-stale"), ((), "unknown/cannot-tell")])
    def test_a_barred_node_is_blamed_only_if_it_is_stale(self, counted, code):
        assert verdict(*two_zones("a", counted=counted), *gang("sim", 8, said=BARRED)).cause.code == code


class TestOverreserved:
    def test_each_member_is_charged_to_both_zones(self):
        found = verdict(*two_zones("a"), *gang("sim", 10, 10), cacheResyncPeriodSeconds=5)
        assert (found.cause.code, found.outlook) == ("cosched/topology-overreserved", "stuck")
        assert found.cause.facts.strings() == {"resource": "cpu", "pods_needed": "2", "pods_fit": "1"}

    def test_members_that_share_one_zone_pass(self):
        assert verdict(*two_zones("a"), *gang("sim", 8, 8), cacheResyncPeriodSeconds=5).cause.code == FITS

    def test_it_waits_where_an_emptied_zone_would_hold_both(self):
        found = verdict(*busy("a", 4, 4), *gang("sim", 8, 8), cacheResyncPeriodSeconds=5)
        assert (found.cause.code, found.outlook) == ("cosched/topology-overreserved", "waiting")

    def test_one_member_for_each_node(self):
        found = verdict(*two_zones("a"), *gang("sim", 1, 1), discardReservedNodes=True)
        assert found.cause.facts.strings() == {"pods_needed": "2", "pods_fit": "1"}
        assert (
            verdict(*two_zones("a"), *two_zones("b"), *gang("sim", 1, 1), discardReservedNodes=True).cause.code == FITS
        )

    def test_not_without_the_cache(self):
        assert verdict(*two_zones("a"), *gang("sim", 10, 10)).cause.code == FITS

    def test_not_for_pods_that_are_bound_one_by_one(self):
        options = {"cacheResyncPeriodSeconds": 5, "plugins": ["NodeResourceTopologyMatch"]}
        assert verdict(*two_zones("a"), *gang("sim", 10, 10), **options).cause.code == FITS


class TestKubeletRejected:
    def job(self, cpus):
        return batch_job("sim", spec={"containers": [container(cpu=cpus)], "schedulerName": SCHEDULER})

    def copies(self, owner, count, *args, **options):
        return [rejected_pod(f"sim-{i}", "a", *args, meta={"owner": owner}, **options) for i in range(count)]

    def test_hundreds_of_copies_are_one_problem(self):
        replicas = obj("apps/v1", "ReplicaSet", "sim", "team", spec={"replicas": 1})
        (found,) = analyse(listing(*busy("a", 10, 9), replicas, *self.copies(replicas, 300, cpu=8))).verdicts
        assert found.cause.facts.strings() == {"reason": "TopologyAffinityError", "node": "a"}
        assert found.cause.summary == (
            "The kubelet on a rejected 300 pods (TopologyAffinityError): "
            "a pod needs 8 CPUs in one NUMA zone, and the best NUMA zone now has 7 free."
        )

    @pytest.mark.parametrize(
        ("reason", "cpus", "outlook"),
        [
            ("TopologyAffinityError", 8, "waiting"),
            ("TopologyAffinityError", 17, "stuck"),
            ("SMTAlignmentError", 5, "stuck"),
        ],
    )
    def test_outlook(self, reason, cpus, outlook):
        job = self.job(cpus)
        found = verdict(*busy("a", 10, 9), job, *self.copies(job, 1, reason, cpu=cpus), plugins=[])
        assert (found.cause.code, found.outlook) == ("numa/kubelet-rejected", outlook)

    def test_nothing_recreates_a_bare_pod(self):
        assert verdict(*busy("a", 10, 9), rejected_pod("sim", "a", cpu=8)).outlook == "stuck"

    def test_not_once_a_replacement_runs(self):
        job = self.job(8)
        running = pinned_pod("sim-new", on="a", cpu=8, meta={"owner": job})
        assert not analyse(listing(*two_zones("a", 8, 16), job, *self.copies(job, 2, cpu=8), running)).verdicts

    def test_an_unexpected_error_is_quoted(self):
        failed = rejected_pod("sim", "a", "UnexpectedAdmissionError", "no healthy devices present", cpu=1)
        assert 'it says "no healthy devices present"' in verdict(*two_zones("a"), failed).cause.summary

    def test_restricted_with_resources_that_need_different_numbers_of_zones(self):
        cause = verdict(*two_zones("a", policy="restricted"), rejected_pod("sim", "a", cpu=20)).cause
        assert "2 zones for 20 CPUs and 1 zone for 1 GiB of memory" in cause.summary

    def test_restricted_with_too_little_free_in_two_zones(self):
        cause = verdict(*busy("a", 8, 8, policy="restricted"), rejected_pod("sim", "a", cpu=20, memory="80Gi")).cause
        assert "needs 20 CPUs and 80 GiB of memory within 2 NUMA zones" in cause.summary
