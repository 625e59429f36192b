"""The World Color Survey: its archive, and one set of measures for people and agents."""

MEASURES = ["agreement", "terms", "complexity", "accuracy", "shortfall", "nearest_language", "distance", "human_range"]
CONTROL_MEASURES = ["shortfall", "distance", "human_range"]  # those that are also taken of each control
CONTROLS = [
    f"{control}_{measure}" for control in ("rotated", "kmeans", "private", "soft") for measure in CONTROL_MEASURES
]
PEOPLE = [f"people_{measure}" for measure in CONTROL_MEASURES]  # of human languages, judged as agents' are
