"""The parts of the Nodes and NUMA page."""
