"""Topology-aware scheduling: the only step at which Kueue looks at Nodes."""
