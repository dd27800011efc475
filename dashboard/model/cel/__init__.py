"""Device selectors, which are written in the Common Expression Language (CEL)."""
