"""`noisyag speech`, `transcribe` and `aishell`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from noisyag_core.results import plain
from noisyag_core.views.cli import options
from noisyag_core.views.cli.output import emit, frame, progress_bar, table
from noisyag_core.views.cli.runs import follow
from noisyag_core.views.cli.train import Device, Epochs, Lr, MethodOptions, Steps, parse_options
from noisyag_core.wording import counted
from noisyag_core.workspace.exports import check_destination, write_table


def speech(
    manifest: Annotated[str, Argument(help="A table of audio, text and split, or demo.")],
    method: Annotated[str, Option(help="wn, ct-plus, l2r, rocl, selfie or sent.")],
    corrupt: Annotated[
        str | None, Option(help="easy, medium or hard: train on a weak model's transcripts.")
    ] = None,
    model: Annotated[str, Option(help="small, or paper for the paper's size.")] = "small",
    units: Annotated[str, Option(help="The tokens: characters, words or auto.")] = "auto",
    drop: Annotated[
        list[str] | None,
        Option(metavar="SIGNAL", help="A signal for sent to leave out."),
    ] = None,
    option: MethodOptions = None,
    epochs: Epochs = None,
    steps: Steps = None,
    lr: Lr = None,
    batch_size: Annotated[int | None, Option(help="Clips. Default: the model's own.")] = None,
    device: Device = "auto",
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    seed: options.Seed = 0,
    label_seed: options.LabelSeed = None,
    detach: options.Detach = False,
    json: options.Json = False,
) -> None:
    """Train a speech recogniser on noisy transcripts."""
    own = ("manifest", "option", "encoding", "sheet", "detach", "json")
    settings = {k: v for k, v in locals().items() if k not in (*own, "own") and v is not None}
    from noisyag_core.importing.sources import Reading
    from noisyag_core.speech.config import SpeechConfig
    from noisyag_core.speech.launch import create

    config = SpeechConfig(data=manifest, options=parse_options(option), **settings)
    with progress_bar("Checking the clips") as progress:
        run = create(config, Reading(encoding, sheet), progress)
    follow(run.resume(), detach, json)


def transcribe(
    run: Annotated[str, Argument(help="A speech run's id, or the folder it was exported to.")],
    clips: Annotated[list[str], Argument(help="WAV or FLAC files, folders or manifests.")],
    out: Annotated[Path | None, Option(help="A .csv, .jsonl or .parquet file to write.")] = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    json: options.Json = False,
) -> None:
    """Transcribe new clips with a trained recogniser."""
    from noisyag_core.speech.config import need_extra

    need_extra()
    if out:
        check_destination(out)
    with progress_bar("Transcribing"):
        from noisyag_core.speech.transcription import transcribe

        found = transcribe(run, clips, encoding=encoding, sheet=sheet)
    if out:
        write_table(found, out)
    content = {"run": run, "transcripts": plain(found), "out": out and str(out)}
    emit(
        content,
        json,
        f"Wrote {counted(len(found), 'transcript')} to {out}." if out else frame(found),
    )


def aishell(
    folder: Annotated[Path, Argument(help="data_aishell, with its speakers unpacked.")],
    out: options.Out,
    json: options.Json = False,
) -> None:
    """Write a manifest for an AISHELL-1 folder."""
    from noisyag_core.speech.manifest import aishell_manifest

    check_destination(out)
    clips, notes = aishell_manifest(folder, out.parent)
    write_table(clips, out)
    splits = clips["split"].value_counts(sort=False).to_dict()
    said = f"Wrote {counted(len(clips), 'clip')} to {out}."
    content = {"clips": len(clips), "splits": splits, "out": str(out), "notes": notes}
    emit(content, json, said, table(["split", "clips"], splits.items()))
