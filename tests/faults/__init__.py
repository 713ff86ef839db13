"""Real workers under load, struck by faults from outside, and a checker that shares no code with them."""
