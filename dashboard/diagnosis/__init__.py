"""Jobs, each scheduler's checks, findings and the catalogue of codes."""
