"""Topology-aware scheduling: how Kueue counts the room in blocks and racks, and where it puts a gang."""
