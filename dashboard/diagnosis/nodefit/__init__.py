"""Whether the nodes can take a job's pods. Every scheduler shares these checks."""
