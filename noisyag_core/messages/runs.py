"""Messages about runs on texts: their findings, their notes, and why one cannot start."""

from typing import Any, NamedTuple

from noisyag_core.notes import Note, verdict
from noisyag_core.wording import counted, listed, percent, quoted

Share = tuple[float | None, float | None, float | None, int]
"""A set's figure, the two ends of its interval, and its items."""
_PLENTY = 500
"""With fewer test items, a finding says how many."""
_NO_ACCURACY = ". That cannot rank models, since repeating a mistake counts too"
_MEASURE = "Check labels with `noisyag review next --goal measure`."
_MEASURE_ON_PAGE = "Check labels on Review, with the goal of measuring."


class Subject(NamedTuple):
    """What a finding calls a run's labels, model, method and unusual settings."""

    labels: str
    model: str
    method: str
    settings: str


def _in_a_sentence(title: str) -> str:
    return title if any(map(str.isupper, title[1:])) else title.lower()


def _trained(subject: Subject) -> str:
    settings = f" ({subject.settings})" if subject.settings else ""
    return f"{subject.model} with {_in_a_sentence(subject.method)}{settings}"


def _tested(score: float, is_gold: bool, items: int = _PLENTY) -> str:
    if not is_gold:
        return f"agrees with {percent(score)} of the test file's labels{_NO_ACCURACY}"
    rows = "the test set" if items >= _PLENTY else f"{items:,} test items"
    return f"scores {percent(score)} on {rows}"


def _share(share: Share) -> str:
    value, low, high, _ = share
    return f"{percent(low, 0)} to {percent(high, 0)}" if value is None else percent(value, 0)


@verdict
def finding(
    subject: Subject,
    test: float | None,
    tested: int,
    test_is_gold: bool,
    validation: float | None,
    sides_with: str | None,
    corrects: Share,
    repeats: Share,
) -> str:
    """Give a finished run's score, and say whether it `sides_with` gold or with the mistakes."""
    score = f"agrees with {percent(validation)} of the validation labels{_NO_ACCURACY}"
    if test is not None:
        score = _tested(test, test_is_gold, tested)
    elif validation is None:
        score = "has no held-out rows to be scored on"
    said = f"Trained on {subject.labels}, {_trained(subject)} {score}."
    wrong = counted(corrects[3], "wrong validation label")
    figures = f"it corrects {_share(corrects)} and repeats {_share(repeats)}"
    if sides_with:
        side = "gold" if sides_with == "gold" else "the mistakes"
        return f"{said} It sides with {side}: of {wrong}, {figures}."
    if corrects[0] is not None and repeats[0] is not None:
        return f"{said} Of {wrong}, {figures}, which settles neither side."
    return said


def no_result(subject: Subject) -> str:
    return (
        f"On {subject.labels}, {_trained(subject)} has no score until it is done. Its curves are "
        "from small samples of the rows."
    )


@verdict
def memorises() -> str:
    """Label the step of a curve from which the model repeats the mistakes that it trains on."""
    return "memorises"


def selection(
    subject: Subject,
    kept: dict[str, Any] | None,
    final: bool,
    test: float | None,
    test_is_gold: bool,
) -> str:
    method, labels = subject.method, subject.labels
    name = f"{method} on {labels}" if labels else f"{method} in self-training"
    scores = "" if test is None else f" The model {_tested(test, test_is_gold)}."
    if kept is None:
        return f"{name} selects no rows.{scores}" if final else f"{name} has selected nothing yet."
    said = f"{name} kept {kept['selected']:,} of {kept['candidates']:,} labels"
    said += f" in round {kept['round']}."
    if kept["selection_precision"] is not None:
        said += (
            f" Of those, {percent(kept['selection_precision'])} are right, against "
            f"{percent(kept['pseudo_accuracy'])} of all."
        )
    return said + scores


@verdict
def against_plain(
    method: str,
    plain: str,
    score: float,
    gain: float,
    interval: tuple[float, float] | None,
    seeds: int,
) -> str:
    """Say whether a method beat its baseline `plain`. Its `score` and `gain` are means of seeds."""
    scores = f"a test accuracy of {percent(score)} against {percent(score - gain)}"
    if interval is None:
        return f"One seed cannot tell {_in_a_sentence(method)} from {plain}. It gave {scores}."
    low, high = (100 * end for end in interval)
    outcome = "beat" if low > 0 else "lost to" if high < 0 else "cannot be told from"
    return (
        f"{method} {outcome} {plain}: {scores} (95% interval of the gain {low:+.1f} to "
        f"{high:+.1f}, {seeds} paired seeds)."
    )


def baseline(is_self_training: bool, selects_on_gold: bool) -> str:
    if is_self_training:
        return "the labelled rows alone"
    return "plain training with the same gold" if selects_on_gold else "plain training"


@verdict
def replay(
    subject: Subject,
    step: int,
    seen: float | None,
    unseen: float | None,
    memorised: int,
) -> str:
    at = f"At step {step:,} on {subject.labels or 'self-training'}"
    if seen is None:
        return f"{at}, there is nothing to memorise: no training label is known to be wrong."
    said = f"{at}, {_trained(subject)} repeats {percent(seen, 0)} of the mistakes"
    said += " that it trains on"
    if unseen is not None:
        said += f", and {percent(unseen, 0)} of those that it never sees"
    return f"{said}. It has just memorised {counted(memorised, 'text')}."


def replay_of_student(step: int, pseudo_labels: int, right: float | None) -> str:
    """Describe a step of self-training, where the share `right` of the kept guesses is right."""
    wrong = "an unknown share" if right is None else percent(1 - right, 0)
    return (
        f"At step {step:,}, the student also trains on {counted(pseudo_labels, 'pseudo-label')}, "
        f"with {wrong} wrong. The replay follows only the rows that came with a label."
    )


def dataset_map(labels: str, followed: int, hard: int) -> str:
    return (
        f"On {labels or 'self-training'}, the model doubts {hard:,} of {followed:,} training "
        "labels. They lie lowest on the map."
    )


def kept_step(step: int, last: int, selected_on: str) -> str:
    return (
        f"The scores are from step {step:,} of {last:,}, which was kept as the best on the "
        f"{selected_on} rows."
    )


def no_sets() -> Note:
    return Note(
        "Whether the model corrects wrong labels or repeats them (Set1 to Set6) is unknown: none "
        "of its rows has gold or a random check that it did not learn from. Random checks would "
        "show that for this run, with no new training.",
        terminal=_MEASURE,
        page=_MEASURE_ON_PAGE,
    )


def few_checks() -> Note:
    return Note(
        "A set with few known items has an interval at most, and no single figure.",
        terminal=_MEASURE,
        page=_MEASURE_ON_PAGE,
    )


def empty_set() -> str:
    return "A set with no known items, such as the wrong labels of gold, has no figure."


def unfinished(status: str) -> str:
    return f"The run is {status}, so it has no final scores."


def resumes(reached: int, kept: int) -> str:
    if not kept:
        return "It saved no checkpoint, so it would start again from the beginning."
    lost = f", and do {counted(reached - kept, 'step')} again" if reached > kept else ""
    return f"It would go on from its checkpoint at step {kept:,}{lost}."


def no_probabilities() -> str:
    return (
        "A run that stored no probabilities has no macro-F1, recall or calibration error. Remove "
        "it, and train it again."
    )


def truncated(share: float) -> str:
    return f"The token limit cut {percent(share)} of the texts."


def in_rounds(numbers: list[int], note: str) -> str:
    return f"{'Rounds' if len(numbers) > 1 else 'Round'} {', '.join(map(str, numbers))}: {note}"


def nothing_to_learn(missing: str) -> str:
    return f"dev_select held no {missing} label to learn from, so every row was kept."


def one_class_kept() -> str:
    return "The selector kept less than two classes, so every row was kept."


def selection_unscored() -> str:
    return "The selection's figures need pseudo-labels, and hidden gold to score them."


def trained_on_test(seen: int, tested: int) -> str:
    return (
        f"It was trained on {seen:,} of its {counted(tested, 'test text')}, or on near-copies of "
        "them, which flatters its test score."
    )


def test_is_not_gold() -> str:
    return (
        "The test file's labels are not marked as gold, so each score on it is agreement with "
        "those labels. A model that shares their mistakes scores higher."
    )


def classes_unchecked(classes: list[str]) -> str:
    return (
        f"No row with known gold is of the class {listed(classes)}, so its labels are judged by "
        "what was learned from the other classes."
    )


def class_shares(stated: bool) -> str:
    shares = "stated class shares" if stated else "class shares of the labels, as none are stated"
    return f"The method pulls its predictions towards the {shares}."


def no_votes() -> str:
    return "These labels pool no item's votes, so the method trains as plain cross-entropy does."


def no_method(method: str, known: list[str], takes_own: bool) -> Note:
    own = "Your own is named as FILE.py:Class." if takes_own else ""
    return Note(f"There is no method {quoted(method)}. Use one of {listed(known, 20)}.", own)


def needs_gold(method: str, needs: str) -> Note:
    cause = f"{method} takes the true {needs} from gold, and may read none here."
    if needs == "matrix":
        return Note(f"{cause} Use cm, which learns the matrix, or give it trusted rows.")
    return Note(
        cause,
        terminal="Set it with --option noise_rate=0.2, or give it trusted rows.",
        page="Fill in “Noise rate” under Settings, or give it trusted rows.",
        python="Set it with options={'noise_rate': 0.2}, or give it trusted rows.",
    )


def few_dev_rows(have: int, needed: int) -> Note:
    return Note(
        f"This method needs {needed} development rows with gold, and has {have}.",
        terminal="Add a dev file, check labels, or raise --trusted or --dev-size.",
        page="Add a dev file on Data, check labels on Review, or raise “Trusted rows”.",
        python="Add a dev file, check labels, or raise trusted or dev_size.",
    )


def no_pool() -> Note:
    return Note(
        "No unlabelled text is left.",
        terminal="Lower --labelled, or add unlabelled texts.",
        page="Lower “Labelled rows”, or add unlabelled texts.",
        python="Lower labelled, or add unlabelled texts.",
    )


def few_labelled(have: int, labelled: int, dev: int) -> Note:
    return Note(
        f"Only {have:,} items have a label, too few for {labelled:,} labelled and {dev:,} "
        "development rows with other texts.",
        terminal="Lower --labelled or --dev-size.",
        page="Lower “Labelled rows”.",
        python="Lower labelled or dev_size.",
    )


def class_unlabelled(classes: int) -> Note:
    return Note(
        "Every class needs a labelled row.",
        terminal=f"Give --labelled {classes} or more.",
        page=f"Raise “Labelled rows” to {classes} or more.",
        python=f"Give labelled={classes} or more.",
    )


def no_run(run: str, is_removed: bool) -> Note:
    if is_removed:
        restore = f"It was removed, and `noisyag runs restore {run}` brings it back."
        return Note(f"There is no run {quoted(run)}.", terminal=restore)
    return Note(
        f"There is no run {quoted(run)}.", "See `noisyag runs list`.", python="See `list_runs()`."
    )


def no_weights(run: str) -> Note:
    return Note(
        f"{run} kept no weights.",
        terminal="Train it by hand, or set keep_weights in its sweep.",
        page="Start it on Train to use its model.",
    )


def which_texts(header: list[str], names: list[str]) -> Note:
    wanted, flag = "the column of texts", "--text"
    if names:
        wanted, flag = f"a column for each of {listed(names)}, in that order", "--text A,B"
    return Note(
        f"The file has the columns {listed(header, 20)}.",
        terminal=f"Name {wanted}, with {flag}.",
        page=f"Name {wanted}, under “Text columns”.",
    )
