"""The node filters that only Volcano has."""
