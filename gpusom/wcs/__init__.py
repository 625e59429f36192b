"""The World Color Survey: its archive, and one set of measures for people and agents."""
