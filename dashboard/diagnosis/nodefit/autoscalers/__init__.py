"""Node autoscalers: their pools, their events, and what they mean for a job that lacks nodes."""
