"""One sweep's results as a paper shows them: over its datasets, and under display names."""

from collections.abc import Mapping

from noisyag_core.labels.label_sets import parse
from noisyag_core.runs.settings import assignments
from noisyag_core.runs.sweeps.compare import Cell
from noisyag_core.runs.sweeps.layout import Table
from noisyag_core.runs.sweeps.tables import MARKS, entries_of, protocol
from noisyag_core.text.encoders import ALIASES
from noisyag_core.training.methods import own
from noisyag_core.training.methods.registry import entry_of

_MODELS = {"tfidf": "TF-IDF", "mlp": "MLP", "minilm": "MiniLM", "mpnet": "MPNet", "bert": "BERT"}
_MODELS |= {"roberta": "RoBERTa", "deberta": "DeBERTa", "bart": "BART", "xlnet": "XLNet"}
_LABELS = {"gold": "Clean", "med": "Majority", "best": "Best", "worst": "Worst", "ntm": "NTM"}
_LABELS |= {"dawid-skene": "Dawid-Skene", "consensus": "Consensus", "reviewed": "Reviewed"}
_LABELS |= {"synth-idn": "Synth-IDN", "single-flip": "Single-flip", "uniform": "Uniform"}


def _model(name: str) -> str:
    encoder = name.removeprefix("frozen:").removeprefix("frozen-mlp:")
    shown = _MODELS.get(encoder, encoder if encoder in ALIASES else encoder.rpartition("/")[2])
    return (
        shown if encoder == name else f"Frozen {shown}" + " + MLP" * name.startswith("frozen-mlp")
    )


def _method(cell: Cell) -> str:
    config = cell.runs[0].config
    if own.is_own(config.method):
        return config.method.rpartition(":")[2]
    return entry_of(config.method, config.kind).title


def _labels(name: str, names: Mapping[str, str]) -> str:
    spec = parse(name)
    if name in names or not spec.source or spec.deviation != parse("synth-idn:0").deviation:
        return names.get(name) or _LABELS.get(name, name)
    return f"{_LABELS[spec.kind]} ({_labels(spec.source.name, names)})"


def manuscript_table(cells: list[Cell], names: Mapping[str, str]) -> Table:
    """`names` maps a dataset, model, method or label set to what the paper calls it."""
    records = [cell.runs[0].record for cell in cells]
    by_version = len({r.address for r in records}) > len({r.data for r in records})
    stated = {
        cell: cell.settings
        | cell.runs[0].config.model_dump(include={"label_seed"}, exclude_none=True)
        for cell in cells
    }
    shared = {
        k: v for k, v in stated[cells[0]].items() if all(s.get(k) == v for s in stated.values())
    }

    def place(cell: Cell) -> tuple[str, str, str, str]:
        record, method = cell.runs[0].record, cell.runs[0].config.method
        data = record.address if by_version else record.data
        apart = assignments({k: v for k, v in stated[cell].items() if k not in shared})
        title = (names.get(method) or _method(cell)) + (f" ({apart})" if apart else "")
        model = names.get(cell.model) or _model(cell.model)
        return names.get(data, data), _labels(cell.labels, names), model, title

    places = {cell: place(cell) for cell in cells}
    if len(set(places.values())) < len(cells):  # Two display names are equal.
        places = {c: (*place(c)[:1], c.labels, c.model, c.variant) for c in cells}
    settings = f"Settings are NoisyAG's defaults{f', and {assignments(shared)}' * bool(shared)}."
    caption = ["Test accuracy in %: mean ± standard deviation (seeds).", protocol(cells)]
    if simulated := {r.data for r in records if r.dataset().simulated}:
        caption.append(f"Simulated data: {', '.join(names.get(n, n) for n in sorted(simulated))}.")
    caption += [settings, *(MARKS if any(not cell.is_fair for cell in cells) else MARKS[1:])]
    columns = [*dict.fromkeys(each[:2] for each in places.values())]
    datasets = [data for data, _ in columns]
    columns.sort(key=lambda column: datasets.index(column[0]))
    return Table(entries_of(places), columns, " ".join(caption))
