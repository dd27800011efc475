"""The parts of the Queues and Flavors pages."""
