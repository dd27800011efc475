"""The ladder of kube-scheduler and scheduler-plugins, and the node fit that every ladder shares."""
