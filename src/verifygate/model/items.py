"""The checklist's items, and the stage of a pipeline from which each is judged."""

from verifygate.model.options import Stage

MEASURED = ("suite", "ledger", "mutation", "red-green", "isolation", "tamper", "golden-drift", "claims")
JUDGED = (
    *("categories", "negative-path", "boundary-inputs", "error-contracts", "idempotency", "integration"),
    *("failure-injection", "partial-completion", "test-names", "internal-mocks", "test-quality", "coverage"),
    *("performance", "leaks", "concurrency", "refactor-proposal", "api-surface", "exemptions"),
)
ITEMS = (*MEASURED, *JUDGED)
WAIVER_KINDS = ("wont-test", "needs-infra", "equivalent", "explained")

# The rules whose open findings fail each item.
RULES = {
    "red-green": ("green-on-parent", "no-red"),
    "isolation": ("order-dependent", "flaky"),
    "tamper": ("test-weakened", "gate-loosened", "outcome-rewritten", "waiver-unsigned", "waiver-without-reason"),
    "golden-drift": ("golden-drift",),
    "categories": ("category-missing",),
    "negative-path": ("few-failure-tests",),
    "boundary-inputs": ("inputs-missing",),
    "error-contracts": ("vague-error",),
    "idempotency": ("idempotency-unproved",),
    "integration": ("integration-mocked",),
    "failure-injection": ("retry-untested",),
    "test-names": ("vague-name",),
    "internal-mocks": ("internal-mock", "asserts-only-mocks"),
    "test-quality": ("no-assertion", "tests-private", "snapshot-only", "duplicate-test", "reads-source"),
    "performance": ("performance-unproved",),
    "leaks": ("leak-unchecked",),
    "concurrency": ("concurrency-unproved",),
    "api-surface": ("api-break",),
    "exemptions": ("exemption-added",),
}
ITEM_OF_RULE = {rule: item for item, rules in RULES.items() for rule in rules}

# Items, kinds of proof, categories and markers that wait for a later stage. All else belongs to `pr`.
_FROM = {
    Stage.PRE_MERGE: ("integration", "contract", "coverage", "partial-completion", "failpoints", "openapi"),
    Stage.NIGHTLY: ("concurrency", "race", "parallel", "fuzz", "latency"),
    Stage.PRE_RELEASE: ("golden", "leaks", "leak", "api-surface"),
}


def deferred(stage: Stage | None) -> dict[str, Stage]:
    """The work that `stage` leaves to a later one. Without a stage, everything is done."""
    later = list(Stage)[list(Stage).index(stage) + 1 :] if stage else []
    return {name: step for step in later for name in _FROM[step]}
