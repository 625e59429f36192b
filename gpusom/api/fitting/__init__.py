"""Fit settings with Optuna, in rounds of trials that are played as one sweep."""
