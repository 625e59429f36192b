"""Plan batches of runs, play them, store them and resume."""
