"""Dynamic resource allocation: which devices there are, which a claim may take, and whether a node has them free."""
