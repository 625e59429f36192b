"""How games are played fast: the loop, waves, prefetching, specialising, and tables that grow."""
