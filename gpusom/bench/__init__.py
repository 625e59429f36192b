"""`gpusom bench`: time gpusom beside its peers, in one run, warm, at equal threads."""
