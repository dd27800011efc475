"""What the controllers and schedulers would do next. Every decision is a rule of the diagnosis."""
