"""What each measure means, in a sentence."""

import inspect

from gpusom.games.catalogue import built_in_game_of
from gpusom.measures.catalogue import BUILT_IN, column_of
from gpusom.settings.plan import Plan

# For those whose functions have no docstring that can stand alone.
MEANINGS = {
    "consensus": "1 if the run has reached consensus, else 0. So its mean is the share of the runs that have.",
    "consensus_game": "The games until all agents have the same one word for each topic, in runs that got there.",
    "expert_vocabulary": "The active vocabulary of an agent who is no layman.",
    "other_domains_coherence": "Coherence on the topics of all domains but the first.",
    "perceptual_categories": "The mean number of categories that an agent tells apart.",
    "linguistic_categories": "An agent's categories, where neighbours that prefer the same word count as one.",
    "links": "The mean number of links between an object and a word that an agent holds.",
    "naming_accuracy": "The share of probes for which the learner gives the right word.",
    "speaker_accuracy": "How often the listener can tell who spoke, from a word and what it was said for.",
    "coverage": "How strongly the learner takes a term to apply to the hues that it does name.",
    "overextension": "How strongly the learner takes a term to apply to the hues that it does not name.",
    "wcs_agreement": "The chance that two speakers give a chip of the World Color Survey the same term.",
    "wcs_terms": "How many terms are the commonest answer for some chip of the World Color Survey.",
    "wcs_complexity": "I(M;W) in bits: how much a term says about the colour that the speaker means.",
    "wcs_accuracy": "I(W;U) in bits: how much a term tells the hearer about the colour.",
    "wcs_shortfall": "Bits of accuracy below the information-bottleneck bound at that complexity.",
    "wcs_nearest_language": "The number of the survey's nearest language. The commonest among the runs is shown.",
    "wcs_distance": "The distance (gNID) to the nearest language of the World Color Survey.",
    "wcs_target_distance": "The distance (gNID) to the survey's language that measures.wcs_target names.",
    "wcs_human_range": "1 if a language lies within the middle 95% of the survey's on five measures, else 0.",
}
CONTROLS = {
    "rotated": "the same answers, rotated in hue",
    "kmeans": "k-means on the chips, with as many terms",
    "private": "speakers with random prototypes of their own",
    "people": "human languages, judged in the same way",
    "soft": "speakers who share random prototypes",
}


def meanings_of(plan: Plan, measures: list[str]) -> dict[str, str]:
    """No user's file is run, so a measure from one is explained only by where it is."""
    settings = plan.base.measures
    windows = set(plan.varied.get("measures.window", [settings.window]))
    window = f"{settings.window:,}" if len(windows) == 1 else "measures.window"
    known = {name: inspect.getdoc(measure.take) for name, measure in BUILT_IN.items()}
    for point in {(point.task, point.game.kind, point.game.rule): point for point in plan.points}.values():
        game = built_in_game_of(point)
        known |= {each.__name__: inspect.getdoc(each) for each in (game.measures if game else ()) if callable(each)}
        if not game:
            own = f"A measure of your own, from {' or '.join(point.game.files)}."
            known |= {name: own for name in measures if name not in known}
    files = [name for name in (*settings.curves, *settings.final) if ":" in name]
    known |= {column_of(name): f"A measure of your own, from {name.rpartition(':')[0]}." for name in files}
    known |= {name: meaning for name, meaning in MEANINGS.items() if "of your own" not in str(known.get(name))}
    known |= {
        f"wcs_{control}_{name}": f"A control: {what}. {MEANINGS[f'wcs_{name}']}"
        for control, what in CONTROLS.items()
        for name in ("shortfall", "distance", "human_range")
    }
    known["cs"] = f"The share of successes among a run's last {window} games."
    return {name: " ".join((known.get(name) or "A measure of your own.").replace("`", "").split()) for name in measures}
