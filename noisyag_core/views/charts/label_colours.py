"""A label set's colour, which is the same in every chart and is none of the classes' colours."""

import zlib
from collections.abc import Iterable
from typing import Any

from noisyag_core.labels.label_sets import parse

_OF_PEOPLE = "#E03A6D"
_OF_KINDS = {
    "gold": "#A98429",
    "ntm": "#10A2B8",
    "synth-idn": "#8E4FEF",
    "single-flip": "#6FAE17",
    "uniform": "#6C8095",
    "borderline": "#A8572B",
    "reviewed": "#4666F0",
    "consensus": "#C93BD9",
}
_SHADES = {
    "med": 0,
    "majority": 0,
    "annotations": 0,
    "gold": 0,
    "consensus": 0,
    "best": 0.4,
    "worst": -0.35,
}
_DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")


def kind_colour(kind: str) -> str:
    """Return the hue of a kind of label set. All labels that people gave share one."""
    return _OF_KINDS.get(kind, _OF_PEOPLE)


def label_colour(labels: str) -> str:
    """Return the hue of a label set's kind, in the shade of the labels that it is made from.

    So `best` and `ntm:best` are both light. The shade of an annotator follows from their name.
    """
    spec = parse(labels)
    origin = spec.parts[-1]
    by_name = zlib.crc32(origin.name.casefold().encode()) % 5 * 0.15 - 0.3
    shade = _SHADES.get(origin.kind, by_name)
    channels = bytes.fromhex(kind_colour(spec.kind)[1:])
    return "#" + bytes(round(c * (1 - abs(shade)) + 255 * max(0, shade)) for c in channels).hex()


def label_lines(names: Iterable[str]) -> list[dict[str, Any]]:
    """Return a Plotly line for each label set. Lines of one colour get different dashes."""
    colours = [*map(label_colour, names)]
    return [
        {"color": colour, "width": 2, "dash": _DASHES[colours[:n].count(colour) % len(_DASHES)]}
        for n, colour in enumerate(colours)
    ]
