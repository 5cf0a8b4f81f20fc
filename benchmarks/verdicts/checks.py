"""The gate, and the winner of `evaluate`, for a user who looks often and acts on the checks."""

import noisyag_core as noisyag
from benchmarks.histories import User, simulated_stories
from benchmarks.verdicts import case
from noisyag_core import messages

GATE, PASSES = messages.review.gate, "The gate passes"
RANKING, WINS = messages.ranking.ranking, "A model is the best"


def _user(seed: int, ambiguous: float = 0.0) -> User:
    return User(simulated_stories(1000, seed), seed, ambiguous=ambiguous)


@case(
    GATE,
    PASSES,
    "Simulated, just over the limit, tried five times",
    holds=False,
    trials=40,
    quick=1,
)
def gate_tried_again_and_again(seed: int) -> bool:
    user, passed = _user(seed), False
    for _ in range(5):
        user.check(40, "measure")
        passed |= user.passes_wrongly("label")
    return passed


@case(
    GATE,
    PASSES,
    "Simulated, just over the limit, found errors deleted",
    holds=False,
    trials=40,
    quick=1,
)
def gate_after_deleting(seed: int) -> bool:
    user = _user(seed)
    user.check(200, "measure")
    user.delete_the_wrong_rows()
    return user.passes_wrongly("label")


@case(
    GATE, PASSES, "Simulated, 12 points under the limit, 250 checks", holds=True, trials=40, quick=1
)
def gate_well_within(seed: int) -> bool:
    user = _user(seed)
    user.check(250, "measure")
    return noisyag.gate(user.name, "label", max_error=user.error_rate("label") + 0.12).passed


def _wrong_winner(user: User, goal: str, looks: int) -> bool:
    for _ in range(looks):
        user.check(60, goal)
        result = noisyag.evaluate(user.name, "label")
        least = min(map(user.error_rate, result.labels))
        if result.winner and user.error_rate(result.winner) > least:
            return True
    return False


@case(
    RANKING,
    WINS,
    "Simulated, two models of equal skill, three looks",
    holds=False,
    trials=100,
    quick=1,
)
def equal_models(seed: int) -> bool:
    user = _user(seed)
    user.add_a_model("one", 0.8, blind=False)
    user.add_a_model("other", 0.8, blind=False)
    for _ in range(3):
        user.check(60, "compare")
        if noisyag.evaluate(user.name, "label").winner:
            return True
    return False


@case(
    RANKING,
    WINS,
    "Simulated, the worse model has learned the checks",
    holds=False,
    trials=40,
    quick=1,
)
def a_model_has_learned_the_checks(seed: int) -> bool:
    user = _user(seed)
    user.check(150, "measure")
    user.add_a_model("blind", 0.85, blind=True)
    user.add_a_model("trained", 0.75, blind=False)
    return noisyag.evaluate(user.name, "label").winner is not None or _wrong_winner(
        user, "compare", 1
    )


@case(
    RANKING,
    WINS,
    "Simulated, the worse model copies the labels, and two classes fit",
    holds=False,
    trials=40,
    quick=1,
)
def several_classes_fit(seed: int) -> bool:
    user = _user(seed, ambiguous=0.5)
    items = user.file[["item"]]
    noisyag.add_predictions(user.name, items.assign(parrot=user.file["label"]))
    noisyag.add_predictions(user.name, items.assign(second=items["item"].map(user.also)))
    return _wrong_winner(user, "compare", 2)


@case(RANKING, WINS, "Simulated, a lead of 15 points, 180 checks", holds=True, trials=40, quick=1)
def a_better_model(seed: int) -> bool:
    user = _user(seed)
    user.add_a_model("better", 0.9, blind=False)
    user.add_a_model("worse", 0.75, blind=False)
    user.check(180, "compare")
    return noisyag.evaluate(user.name, "label").winner == "better"
