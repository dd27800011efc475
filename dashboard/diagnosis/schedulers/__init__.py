"""One package for each scheduler: its ordered checks, its causes and its findings."""
