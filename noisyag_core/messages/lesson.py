"""What each step of the lesson has shown. Each sentence can be read alone, as the ending lists it.

A `sign` is 1 or -1 where a 95% interval lies above or below zero, and 0 where it holds zero.
"""

from noisyag_core.notes import verdict
from noisyag_core.wording import percent


@verdict
def borders(share: float, near: float, sign: int) -> str:
    claim = {
        1: "These mistakes gather at the borders between classes",
        0: "These mistakes cannot be shown to gather at the borders between classes",
        -1: "These mistakes avoid the borders between classes",
    }[sign]
    return f"{claim}: the nearest {percent(near, 0)} of the texts hold {percent(share, 0)} of them."


@verdict
def harm(gap: float, sign: int) -> str:
    if not sign:
        return "This test cannot tell whether these mistakes hurt more than as many random ones."
    return (
        f"These mistakes hurt the model {'more' if sign < 0 else 'less'} than as many random ones "
        f"do, by {100 * abs(gap):.1f} points."
    )


@verdict
def memory(given: float, twin: float, sign: int) -> str:
    figures = f"{percent(given, 0)} of these mistakes, and {percent(twin, 0)} of the random ones"
    claim = "Memory cannot explain that: something in the texts leads to these mistakes"
    if sign <= 0:
        claim = "That does not show these mistakes to be easier to learn"
    return f"On texts that it has never seen, a model makes {figures}. {claim}."


@verdict
def flattery(gap: float, sign: int) -> str:
    if sign <= 0:
        return "These texts do not show that noisy test labels favour the model trained on them."
    return (
        "Noisy test labels flatter the model that was trained on such labels. Beside the model "
        f"trained on gold, it looks {100 * gap:.0f} points better than it is."
    )


@verdict
def checking(checked: str, gap: float, sign: int) -> str:
    if not sign:
        return f"This test cannot tell whether checking {checked} helps the model."
    return (
        f"Checking {checked} made the model {100 * abs(gap):.1f} points "
        f"{'better' if sign > 0 else 'worse'}."
    )
