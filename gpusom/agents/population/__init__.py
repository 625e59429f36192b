"""Who talks to whom, and what they know at the start."""
