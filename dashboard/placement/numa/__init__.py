"""NUMA zones. The scheduler picks a node (`filter`); the kubelet then picks the zone, or fails the pod (`kubelet`)."""
