"""What NUMA zones mean for pending jobs, for the configuration, and for the nodes themselves."""
