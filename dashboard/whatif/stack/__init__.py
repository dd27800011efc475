"""The changes that a viewer stacks on the What-if page."""
