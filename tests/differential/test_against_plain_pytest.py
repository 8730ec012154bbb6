"""A few generated projects: our verdicts against plain pytest's. `scripts/differential` goes through many more."""

import pytest
from differential.compare import compare
from differential.projects import FEATURES, ROUND, generate

# One round of seeds has every feature. This round was picked for small projects, exact checks and no endless loop.
SEEDS = range(31395, 31395 + ROUND)


@pytest.mark.parametrize("seed", SEEDS)
def test_should_agree_with_plain_pytest_when_the_project_is_generated(repo, seed):
    verdicts = compare(seed, repo)
    wrong = [str(verdict) for verdict in verdicts if not verdict.agrees]
    assert not wrong, "\n".join(wrong)
    assert "fails" in {verdict.plain for verdict in verdicts}


def test_should_cover_every_feature_when_the_fixed_seeds_are_taken_together():
    assert {name for seed in SEEDS for name in generate(seed).features} == {feature.name for feature in FEATURES}
