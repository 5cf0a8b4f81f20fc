"""Of runs on speech."""

from noisyag_core.notes import Remedied
from noisyag_core.wording import counted, percent


def finding(
    method: str, noisy: float | None, split: str, error: float, corrected: float | None, final: bool
) -> str:
    transcripts = "as given" if noisy is None else f"with {percent(noisy)} error"
    said = (
        f"Trained on transcripts {transcripts}, {method} gets {percent(error)} of the {split} "
        f"characters wrong{'' if final else ' so far'}."
    )
    if corrected is not None:
        said += f" Its corrected transcripts have {percent(corrected)} error."
    return said


def no_result(method: str) -> str:
    return f"{method} has no result yet."


def simulated() -> str:
    return "The demo is simulated: tunes, and the names of their notes."


def transcripts(corrupted: bool) -> str:
    if corrupted:
        return "The noise in the transcripts is a weak model's."
    return "The transcripts are taken as they are, so their own error is unknown."


def no_test_clips() -> str:
    return "The manifest has no test clips, so the test error is unknown."


def noise_rate(assumed: float | None) -> str | Remedied:
    if assumed is None:
        return "The method was told the true share of wrong tokens."
    return Remedied(
        f"The method assumed that {percent(assumed, 0)} of the tokens are wrong.",
        terminal="The option noise_rate sets that.",
    )


def level_missed(aim: float, reached: float) -> str:
    return f"The weak model came no nearer to {percent(aim, 0)} error than {percent(reached)}."


def unmatched(kind: str, count: int) -> str:
    return f"Left out {counted(count, kind)} with no {'transcript' if kind == 'clip' else 'clip'}."


def trained_on_texts() -> Remedied:
    return Remedied(
        "That run was trained on texts.",
        terminal="Use `noisyag predict` with it.",
        python="Use `predict` with it.",
    )
