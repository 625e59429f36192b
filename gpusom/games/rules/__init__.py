"""The rules that come with gpusom, a file each."""

from gpusom.errors import GpusomError
from gpusom.games.rule import Rule
from gpusom.games.rules import inhibition, learning, likelihood, minimal, posterior
from gpusom.games.validation import vet
from gpusom.io.plugins import load_from

RULES = {
    "likelihood": likelihood.rule,
    "posterior": posterior.rule,
    "association": inhibition.association,
    "inhibition": inhibition.rule,
    "minimal": minimal.rule,
    "learning": learning.rule,
}


def rule_of(name: str) -> Rule:
    """A rule by its name, or the `rule` in a Python file."""
    if name in RULES:
        return RULES[name]
    if not isinstance(rule := load_from(name, "rule"), Rule):
        raise GpusomError(f"`rule` in {name} must be a gpusom.rules.Rule")
    vet(rule)
    return rule
