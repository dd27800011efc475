"""MultiKueue, as its manager cluster sees it. The manager has quota, and its workers have the pods."""
