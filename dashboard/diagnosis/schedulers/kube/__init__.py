"""kube-scheduler, alone or with scheduler-plugins."""
