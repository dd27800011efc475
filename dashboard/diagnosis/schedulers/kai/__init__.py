"""KAI Scheduler: its queues' quotas and limits. Its fair shares are not modelled."""
