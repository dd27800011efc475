"""How full each node and each NUMA zone is, and where one more pod would fit."""

import streamlit as st

from dashboard.model.core import Node
from dashboard.model.kueue import ResourceFlavor, Topology
from dashboard.model.numa import NodeResourceTopology
from dashboard.model.spelling import did_you_mean
from dashboard.queries.nodes import fleet
from dashboard.queries.racks import has_racks, topologies
from dashboard.ui.links import link
from dashboard.ui.markup import joined, show
from dashboard.ui.numa.fit import shape_fit
from dashboard.ui.numa.fleet import fleet_view
from dashboard.ui.numa.gauges import flags
from dashboard.ui.numa.node import node_view
from dashboard.ui.numa.table import pool_link
from dashboard.ui.racks import rack_map
from dashboard.ui.viewer import ask, current_report
from dashboard.ui.widgets import heading, not_checked, nothing, section, why_none

everything = ask(fleet)
by_name = {node.node: node for node in everything.nodes}
name = st.query_params.get("node", "")
absent = why_none(current_report().snapshot, Node, NodeResourceTopology)

if node := by_name.get(name):
    show(
        heading(
            name, joined([flags(node), node.pool and ("pool ", pool_link(node)), link("← All nodes", "nodes")]), level=1
        )
    )
    node_view(node)
    section("Would a pod of this shape fit here?")
    shape_fit(name)
elif name:
    show(heading("Nodes and NUMA", link("← All nodes", "nodes"), level=1))
    hint = f"It may have left the cluster since this link was made.{did_you_mean(name, by_name)}"
    show(nothing(f"No node named {name} is in what was read", hint, *absent))
elif by_name and st.query_params.get("view") == "fit":
    show(heading("Where would a pod of this shape fit?", link("← All nodes", "nodes"), level=1))
    shape_fit()
elif st.query_params.get("view") == "racks":
    show(heading("Blocks and racks", link("← All nodes", "nodes"), level=1))
    if drawn := ask(topologies):
        rack_map(drawn)
    else:
        why = why_none(current_report().snapshot, ResourceFlavor, Topology)
        show(nothing("No blocks or racks to show", "No flavor that was read has a Topology.", *why))
elif by_name:
    to_racks = link("Blocks and racks →", "nodes", view="racks") if ask(has_racks) else None
    show(heading("Nodes and NUMA", joined([to_racks, link("Where would a pod fit? →", "nodes", view="fit")]), level=1))
    fleet_view(everything)
else:
    show(heading("Nodes and NUMA", level=1), nothing("No nodes to show", *absent))
show(not_checked(everything.unchecked))
