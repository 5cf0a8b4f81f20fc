"""`noisyag train` and `self-train`."""

import json as jsonlib
from typing import Annotated

from typer import Option

from noisyag_core.errors import InputError
from noisyag_core.views.cli import options
from noisyag_core.views.cli.runs import follow
from noisyag_core.wording import quoted

Model = Annotated[
    str,
    Option(
        help="tfidf, mlp, top:NAME, frozen:NAME, frozen-mlp:NAME, an alias, a Hub id or a folder."
    ),
]
MethodOptions = Annotated[
    list[str] | None, Option("--option", metavar="NAME=VALUE", help="An option of the method.")
]
Epochs = Annotated[int | None, Option(help="Passes over the rows, with no early stopping.")]
Steps = Annotated[int | None, Option(help="Optimiser steps a fit, with no early stopping.")]
Lr = Annotated[float | None, Option(help="The first learning rate. Default: the model's own.")]
MaxLength = Annotated[
    int | None,
    Option(help="The tokens that a pretrained model reads of each text. Default: as they need."),
]
Pooling = Annotated[
    str, Option(help="own: an encoder's published pooling and prompt. mean: its states' mean.")
]
Device = Annotated[str, Option(help="auto, cpu, mps, cuda or cuda:N.")]
Fast = Annotated[bool, Option(help="--no-fast uses transformers' own pass, in float32.")]


def parse_options(pairs: list[str] | None) -> dict[str, object]:
    parsed: dict[str, object] = {}
    for pair in pairs or ():
        name, equals, text = (part.strip() for part in pair.partition("="))
        if not (name and equals):
            raise InputError(f"Cannot read the option {quoted(pair)}. Write it as NAME=VALUE.")
        try:
            value = jsonlib.loads(f"0{text}" if text.startswith(".") else text.casefold())
        except ValueError:
            value = text
        parsed[name.replace("-", "_")] = value if isinstance(value, int | float) else text
    return parsed


def train(
    data: options.Data,
    labels: options.Labels,
    model: Model = "tfidf",
    method: Annotated[str, Option(help="A method's name, or your own as FILE.py:Class.")] = "wn",
    option: MethodOptions = None,
    epochs: Epochs = None,
    steps: Steps = None,
    lr: Lr = None,
    batch_size: int = 32,
    max_length: MaxLength = None,
    pooling: Pooling = "own",
    eval_every: Annotated[int | None, Option(help="Steps between two evaluations.")] = None,
    trusted: Annotated[
        int | None, Option(help="Let the method read this many gold labels.")
    ] = None,
    select_on: Annotated[
        str | None,
        Option(help="What picks the checkpoint: noisy-validation, trusted, dev or last."),
    ] = None,
    preset: Annotated[str | None, Option(help="benchmark: the paper's recipe.")] = None,
    device: Device = "auto",
    fast: Fast = True,
    keep_weights: bool = True,
    seed: options.Seed = 0,
    label_seed: options.LabelSeed = None,
    detach: options.Detach = False,
    json: options.Json = False,
) -> None:
    """Train a model, and follow Set1 to Set6."""
    settings = {k: v for k, v in locals().items() if k not in ("option", "detach", "json")}
    from noisyag_core.runs import launch

    follow(launch.train(**settings, options=parse_options(option), wait=False), detach, json)


def self_train(
    data: options.Data,
    method: Annotated[str, Option(help="supervised, self-train, threshold, sent and others.")],
    labelled: Annotated[
        int | None, Option(help="The items that keep their gold. Default: all.")
    ] = None,
    model: Model = "tfidf",
    dev_size: Annotated[int | None, Option(help="Default: the dev file, or else 64.")] = None,
    rounds: Annotated[int, Option(help="The students to train.")] = 10,
    labels: Annotated[str | None, Option(metavar="SET", help="Default: gold, if any.")] = None,
    option: MethodOptions = None,
    epochs: Epochs = None,
    steps: Steps = None,
    lr: Lr = None,
    batch_size: int = 32,
    max_length: MaxLength = None,
    pooling: Pooling = "own",
    device: Device = "auto",
    fast: Fast = True,
    keep_weights: bool = True,
    seed: options.Seed = 0,
    label_seed: options.LabelSeed = None,
    detach: options.Detach = False,
    json: options.Json = False,
) -> None:
    """Train on a few labelled items, and on a teacher's labels for the rest."""
    settings = {
        k: v for k, v in locals().items() if k not in ("rounds", "option", "detach", "json")
    }
    from noisyag_core.runs import launch

    chosen = ({} if method.casefold() == "supervised" else {"rounds": rounds}) | parse_options(
        option
    )
    follow(launch.self_train(**settings, options=chosen, wait=False), detach, json)
