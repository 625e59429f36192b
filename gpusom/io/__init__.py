"""Files: writing them whole, reading them as people save them, and loading users' code."""
