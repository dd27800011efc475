"""A package, so that its control plane stops after its last test. An idle one still uses the CPU."""
