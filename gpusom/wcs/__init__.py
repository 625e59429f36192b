"""The World Color Survey: its archive, and one set of measures for people and agents."""

MEASURES = ["agreement", "terms", "complexity", "accuracy", "shortfall", "nearest_language", "distance"]
CONTROLS = ["rotated_shortfall", "rotated_distance", "kmeans_shortfall", "kmeans_distance"]
