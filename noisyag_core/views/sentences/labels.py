"""Of label sets."""

from noisyag_core.wording import counted


def ties(count: int) -> str:
    return f"Broke {counted(count, 'tie')} at random."
