"""Of this machine: its devices, its jobs and the models that it loads."""

import re
import shlex
import sys
from collections.abc import Iterable, Sequence

from noisyag_core.notes import Note
from noisyag_core.wording import counted, listed, quoted


def command_line(words: Iterable[str]) -> str:
    """Words as they are typed into this system's shell. Windows knows only double quotes."""
    if sys.platform != "win32":
        return shlex.join(words)
    return " ".join(
        word if re.fullmatch(r"[\w+=:./\\-]+", word) else '"' + word.replace('"', '""') + '"'
        for word in words
    )


def no_torch() -> str:
    return (
        "Training and encoders need PyTorch, which is not installed. Run `python start.py` again, "
        "or `pip install torch transformers`. It has no build for Intel Macs or for macOS before "
        "14. Everything else works, with TF-IDF or your own vectors."
    )


def gpu_failed(device: str, cause: str) -> str:
    return f"The GPU ({device}) is not used: {cause.rstrip('. ')}."


def gpu_unseen(card: str, build: str, torch: str, index: str) -> str:
    """Say how to get the `build` of torch that fits a card, in place of the version `torch`.

    The command names the build, because pip takes any installed torch to satisfy a plain `torch`.
    """
    said = f"This machine has a GPU ({card}) that its build of torch, {torch}, cannot use."
    wanted = f"{torch.partition('+')[0]}+{build}"
    if build == "cpu" or wanted == torch:
        return f"{said} Update NVIDIA's driver to 580 or newer, if the card has such a driver."
    install = [sys.executable, "-m", "pip", "install", f"torch=={wanted}"]
    command = command_line([*install, "--extra-index-url", index + build])
    return f"{said} Stop NoisyAG, and install the build that can: {command}"


def no_device(device: str, present: Sequence[str], causes: Sequence[str]) -> str:
    remedy = f"Use auto, or {listed(present)}."
    return " ".join([f"This machine has no device {device}.", *causes, remedy])


def out_of_memory() -> Note:
    return Note(
        "The device ran out of memory.",
        terminal="Lower --batch-size or --max-length.",
        page="Lower the batch size or the token limit.",
        python="Lower batch_size or max_length.",
    )


def disk_full() -> str:
    return "The disk is full. Free some space, for example by removing runs, and resume."


def gated_model(name: str) -> str:
    return (
        f"The model {quoted(name, 200)} is gated. Accept its terms on its Hugging Face page, "
        "and log in with `hf auth login` in a terminal."
    )


def limit_too_low(limit: int, least: int) -> Note:
    return Note(
        f"A limit of {limit} tokens has no room for each of an item's texts.",
        terminal=f"Raise --max-length to {least} or more.",
        page=f"Raise the token limit to {least} or more.",
        python=f"Raise max_length to {least} or more.",
    )


def not_a_text_model() -> Note:
    return Note(
        "That run does not label texts.",
        terminal="If it hears clips, use `noisyag transcribe`.",
        python="If it hears clips, use `noisyag.transcribe`.",
    )


def other_texts(names: Sequence[str], found: int) -> Note:
    """A model was given more or fewer texts for an item than it was trained on."""
    if not names:
        return Note(f"This model reads one text for each item, and was given {found}.")
    return Note(
        f"This model reads {counted(len(names), 'text')} for each item, {listed(names)}, "
        f"and was given {found}.",
        terminal="Name their columns in that order, as in --text A,B.",
        page="Give each of them.",
        python="Give a DataFrame with those columns, or a tuple for each item.",
    )
