"""The science alone: games, rules and concept models, each as plain Python for one run. Start at `naming.py`."""
