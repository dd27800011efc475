"""Where pods can go: requests, node filters, gang packing and NUMA zones."""
