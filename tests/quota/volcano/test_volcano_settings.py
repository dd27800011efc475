import pytest

from dashboard.quota.volcano.settings import read_settings
from tests.support.build import paste
from tests.support.volcano import CAPACITY, TREE, cluster, conf, program, queue


@pytest.mark.parametrize(
    ("tag", "version"),
    [("v1.6.0", (1, 6, 0)), ("1.10", (1, 10, 0)), ("v1.16.0-alpha.1", (1, 16, 0)), ("v1.9.0@sha256:ab", (1, 9, 0))],
)
def test_the_image_tag_gives_the_version(tag, version):
    settings = read_settings(cluster(version=tag))
    assert (settings.version, settings.notes) == (version, ())


@pytest.mark.parametrize("tag", ["latest", "20240101", "4.12.0-vendor"])
def test_another_tag_gets_the_newest_rules_and_says_so(tag):
    settings = read_settings(cluster(version=tag))
    assert settings.version == (1, 15, 1)
    assert "gives no version" in settings.notes[0]


def test_without_a_config_map_the_stock_settings_are_assumed_and_said():
    settings = read_settings(paste(queue("a")))
    assert (settings.actions, settings.share_plugin) == (("enqueue", "allocate", "backfill"), "proportion")
    assert "stock settings" in settings.notes[0]


def test_the_mounted_config_map_wins_over_the_stock_name():
    snapshot = cluster(program("scheduler", mounts="helm-conf"), conf(CAPACITY, name="helm-conf"))
    assert read_settings(snapshot).share_plugin == "capacity"


@pytest.mark.parametrize(
    ("version", "actions"), [("v1.13.0", ("enqueue",)), ("v1.14.0", ("enqueue", "allocate", "backfill"))]
)
def test_an_unknown_action_is_skipped_or_rejects_the_file(version, actions):
    assert read_settings(cluster(conf(actions="enqueue, alocate"), version=version)).actions == actions


@pytest.mark.parametrize(
    ("version", "plugin", "hierarchy"),
    [("v1.8.2", "", False), ("v1.10.0", "capacity", False), ("v1.11.0", "capacity", True)],
)
def test_capacity_and_its_hierarchy_need_a_release_that_has_them(version, plugin, hierarchy):
    settings = read_settings(cluster(conf(TREE), version=version))
    assert (settings.share_plugin, settings.hierarchy) == (plugin, hierarchy)
