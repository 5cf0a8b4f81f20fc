"""What a chapter of the report is made of. `essay.html` has a layout for each kind."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import pandas as pd

from noisyag_core.analysis.patterns import Stretches
from noisyag_core.views.charts.chart import Chart


class Guess(NamedTuple):
    """What a quiz asks before it shows the chapter. The `answer` is a share."""

    question: str
    answer: float


class Figure(NamedTuple):
    """A chart under its title.

    Attributes:
        is_painted: Whether the script paints its dots and counts on a canvas. Plotly takes too
            long over a thousand dots to follow a slider.
        narrowest: The width in pixels below which it scrolls sideways, since it could not be read.
    """

    title: str
    chart: Chart
    is_painted: bool = False
    narrowest: int = 0


class Passages(NamedTuple):
    """Some texts under a heading, each with its telling words marked."""

    title: str
    texts: list[Stretches]


class View(NamedTuple):
    """What one position of the controls shows: parts, and then figures or a list of items.

    Attributes:
        items: Positions among the texts that the file holds.
    """

    parts: "list[Part]"
    figures: Sequence[Figure] = ()
    items: Sequence[int] = ()


class Picker(NamedTuple):
    """A figure with a named view for each of its marks, in order. It opens on the view `start`."""

    figure: Figure
    names: list[str]
    views: list[View]
    start: int = 0


class Slider(NamedTuple):
    """A control with some `stops` in words, which opens on the stop at the position `start`."""

    title: str
    stops: list[str]
    start: int


class Player(NamedTuple):
    """Sliders, and a view for each combination of their stops. The last slider varies fastest."""

    sliders: list[Slider]
    views: list[View]
    can_play: bool = False


class Search(NamedTuple):
    """The map, with a search of the file's texts. `colours` has one for each class."""

    figure: Figure
    colours: list[str]


class More(NamedTuple):
    """Parts that stay folded until the reader asks for them."""

    title: str
    parts: "list[Part]"


Part: TypeAlias = (
    str
    | list[str]
    | dict[str, str]
    | pd.DataFrame
    | Guess
    | Figure
    | Passages
    | Picker
    | Player
    | Search
    | More
)
"""A string is a finding, a list holds notes, and a dictionary holds figures under their names."""
