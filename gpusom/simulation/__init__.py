"""Settings in, measures out: a batch of runs, its snapshots and its inputs."""
