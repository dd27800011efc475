"""Jobs, one ladder of checks per scheduler, findings and the catalogue of codes."""
