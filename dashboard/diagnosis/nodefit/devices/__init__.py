"""The part of node fit that is about claimed devices (dynamic resource allocation)."""
