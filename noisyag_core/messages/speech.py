"""Of runs on speech."""

from noisyag_core.notes import Note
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


def transcripts(corrupted: bool) -> str:
    if corrupted:
        return "The noise in the transcripts is a weak model's."
    return "The transcripts are taken as they are, so their own error is unknown."


def noise_rate(assumed: float | None) -> str | Note:
    if assumed is None:
        return "The method was told the true share of wrong tokens."
    return Note(
        f"The method assumed that {percent(assumed, 0)} of the tokens are wrong.",
        terminal="The option noise_rate sets that.",
    )


def unmatched(kind: str, count: int) -> str:
    return f"Left out {counted(count, kind)} with no {'transcript' if kind == 'clip' else 'clip'}."


def trained_on_texts() -> Note:
    return Note(
        "That run was trained on texts.",
        terminal="Use `noisyag predict` with it.",
        python="Use `predict` with it.",
    )
