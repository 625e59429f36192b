"""Sparse lexicons: which words each node of each agent holds, and how often each was used."""
