"""`noisyag evaluate`, `noisyag judges` and `noisyag data mark`."""

from typing import Annotated, Literal

from rich.table import Table
from typer import Option

from noisyag_core.data import store
from noisyag_core.data.roles import set_roles
from noisyag_core.errors import InputError
from noisyag_core.views.cli import options
from noisyag_core.views.cli.analysis import marked, with_steps_apart
from noisyag_core.views.cli.output import emit, facts, frame, progress_bar


def evaluate(
    data: options.Data,
    labels: Annotated[
        str | None, Option(metavar="SET", help="The test labels. Default: the first label set.")
    ] = None,
    add: Annotated[
        list[str] | None,
        Option(metavar="FILE|RUN", help="First add these predictions, as a new version."),
    ] = None,
    name: Annotated[str | None, Option(help="The added model's name.")] = None,
    blind: Annotated[
        bool, Option("--blind", help="The added model saw none of the checks so far.")
    ] = False,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Say which model is really better, on a test set whose labels may be wrong."""
    from noisyag_core.analysis.judges.ranking import evaluate
    from noisyag_core.runs.predictions import add_predictions

    if (blind and not add) or (name and len(add or ()) != 1):
        raise InputError("--name is for one file or run of --add, and --blind for any number.")
    with progress_bar("Evaluating"):
        added = [add_predictions(data, source, name, blind=blind) for source in add or ()]
        result = evaluate(data, labels, seed=seed)
        content, scores = result.summary(), result.table().dropna(axis=1, how="all")
    content["notes"][:0] = [note for each in added for note in each.notes]
    emit(marked(result.dataset, content), json, result.finding, *with_steps_apart(scores))


def judges(
    data: options.Data,
    epsilon: Annotated[
        float, Option(help="The lead that a person may have: 0.1 for a crowd, 0.2 for experts.")
    ] = 0.1,
    against: Annotated[
        Literal["checks", "people"] | None, Option(help="Default: checks, where there are some.")
    ] = None,
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Test whether a model can replace one of your annotators, and rank the models."""
    from noisyag_core.analysis.judges.analyse import analyse_judges

    with progress_bar("Testing"):
        result = analyse_judges(data, epsilon=epsilon, against=against, seed=seed)
        content = marked(result.dataset, result.summary())
    if result.dataset.name != store.name_of(data):
        content["notes"].insert(0, f"demo has no models, so this is {result.dataset.name}.")
    test, shares = result.replacement, result.class_shares
    shown: list[str | Table] = []
    if test.tested:
        verdicts = [test.verdict(test.tested[0])] if len(test.tested) > 1 else []
        shown += [test.finding, *verdicts, frame(test.table())]
    if result.ranking:
        shown += [result.ranking.finding, *with_steps_apart(result.ranking.table())]
    shown += [shares.finding, frame(shares.side_by_side())]
    if shared := result.shared_errors:
        shown += [shared.finding, *([frame(shared.table())] if any(shared.groups.values()) else [])]
    if test.tested and not json:
        content["notes"] = [note for note in content["notes"] if note != test.finding]
    emit(content, json, *shown)


def mark(
    data: options.Data,
    models: Annotated[
        str | None, Option(metavar="A,B", help="The annotators that are models. '' means none.")
    ] = None,
    ordered: Annotated[
        bool | None, Option("--ordered/--unordered", help="Whether the classes are a scale.")
    ] = None,
    class_shares: Annotated[
        str | None, Option(metavar="equal|A=0.7,B=0.3|none", help="The classes' true shares.")
    ] = None,
    weights: Annotated[
        str | None, Option(metavar="COL", help="The sampling weights of the items with gold.")
    ] = None,
    gold_is: Annotated[
        Literal["random", "targeted"] | None,
        Option(case_sensitive=False, help="Only random gold stands for the other items."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Say which annotators are models, how gold was chosen, or what is known of the classes."""
    if (models, ordered, class_shares, weights, gold_is) == (None,) * 5:
        raise InputError(
            "Nothing to mark. Give --models A,B, --ordered, --class-shares or --gold-is."
        )
    names = None if models is None else [name.strip() for name in models.split(",") if name.strip()]
    dataset = set_roles(
        data,
        models=names,
        ordered=ordered,
        class_shares=class_shares,
        weights=weights,
        gold_is=gold_is,
    )
    content = {
        **dataset.summary(),
        "class_shares": dataset.class_shares,
        "gold_is": dataset.gold_is,
    }
    emit(
        content,
        json,
        facts(content, "name", "models", "ordered", "classes", "class_shares", "gold_is"),
    )
