"""An autoscaler rewrites its status all the time, and only a changed bound is somebody's edit."""

from dashboard.history.log.fields import differences
from dashboard.model.codec import from_builtins
from dashboard.model.core import ConfigMap
from tests.support.autoscalers import autoscaler_status, node_group


def test_only_a_changed_size_bound_is_logged():
    old = from_builtins(ConfigMap, autoscaler_status(node_group(ready=1, most=4)))
    new = from_builtins(ConfigMap, autoscaler_status(node_group(ready=2, most=2, scale_up="InProgress")))
    assert [(each.path[-1], each.before, each.after) for each in differences(old, new)] == [("maxSize", 4, 2)]
