"""Of label sets, and of what a dataset's labels and features suggest."""

from noisyag_core.notes import Note
from noisyag_core.wording import counted, percent, quoted


def consensus(checks: int) -> str:
    sources = f"the votes, the texts and {counted(checks, 'check')}"
    return f"The likeliest class of each item, by {sources}."


def reviewed(changed: int) -> str:
    return f"A reviewer changed {counted(changed, 'label')}."


def noise_unknown(name: str) -> Note:
    return Note(
        f"The noise in {quoted(name)} is not measured, so it cannot be copied.",
        terminal="Check about 100 of its labels first, with `noisyag review next --goal measure`.",
        page="Check about 100 of its labels on the Review page first.",
    )


def targeted_gold(dissent: tuple[float, float] | None) -> Note:
    sign = "its items have other labels than the rest"
    if dissent:
        sign = "{:.0%} of the votes on its items dissent, against {:.0%} elsewhere".format(*dissent)
    return Note(
        f"The gold does not look like a random sample: {sign}. A rate on it may not hold for the "
        "other items.",
        terminal="If it was chosen on purpose, add the data with `--gold-is targeted`.",
        page="If it was chosen on purpose, say so when you add the data.",
    )


def maybe_a_scale(name: str, share: float, chance: float) -> Note:
    return Note(
        f"{share:.0%} of the disagreements are between neighbouring classes, where chance would "
        f"give {chance:.0%}, so the classes may be a scale. Until they are marked so, a near miss "
        "counts as fully wrong.",
        terminal=f'Run `noisyag data mark "{name}" --ordered`.',
        page="Mark them under Data, in What you know.",
    )


def texts_cut(features: str, limit: int | None, share: float) -> str:
    tokens = f" of {limit} tokens" if limit else ""
    cut = percent(share) if share >= 0.001 else "under 0.1%"
    return (
        f"The limit{tokens} of {quoted(features)} cut {cut} of the texts. TF-IDF reads them whole."
    )
