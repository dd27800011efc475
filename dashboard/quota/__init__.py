"""What each queue can get: Kueue's cohort tree and Volcano's shares."""
