"""Arithmetic on each engine, with no knowledge of settings."""
