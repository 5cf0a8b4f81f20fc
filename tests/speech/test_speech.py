"""Speech from a manifest to a transcript, on simulated tunes."""

import shutil

import jiwer
import numpy as np
import pandas as pd
import pytest
import soundfile
import torch
from helpers import work_on
from playwright.sync_api import expect
from scipy.signal import resample_poly
from serving import Server, browser_page, open_page
from visiting import said, visit

from noisyag_core import InputError, list_runs, transcribe
from noisyag_core.importing.sources import Reading
from noisyag_core.speech import corruption
from noisyag_core.speech.config import LEVELS, METHODS, SpeechConfig
from noisyag_core.speech.corpus import demo_clips, demo_sound, open_corpus
from noisyag_core.speech.launch import create

SCRIPT = dict(zip(["do", "re", "mi", "fa", "so", "la", "ti"], "宫商角变徵羽闰", strict=True))


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    """Chinese transcripts, and clips in two formats and at two rates."""
    folder, clips = tmp_path_factory.mktemp("tunes"), demo_clips().groupby("split").head(48)
    names = [f"{clip}.{'wav' if clip % 2 else 'flac'}" for clip in clips.index]
    for clip, name in zip(clips.index, names, strict=True):
        samples, rate = demo_sound(clip)
        times = 1 if clip % 3 else 3
        soundfile.write(folder / name, resample_poly(samples, times, 1), rate * times)
    texts = ["".join(map(SCRIPT.get, text.split())) for text in clips["text"]]
    table = pd.DataFrame({"audio": names, "text": texts, "split": clips["split"].array})
    table.to_csv(folder / "tunes.csv", index=False)
    return folder / "tunes.csv"


def run_here(data, stop_at=None, **settings):
    run = work_on(create(SpeechConfig(data=str(data), **settings)), stop_at=stop_at)
    log = (run.job.folder / "log.txt").read_text()
    assert run.status == ("cancelled" if stop_at else "done"), log
    return run


def variant(manifest, change):
    change(pd.read_csv(manifest)).to_csv(path := manifest.with_name("other.csv"), index=False)
    return path


@pytest.fixture(scope="module")
def trained():
    return run_here("demo", method="sent", corrupt="medium", steps=220)


@pytest.mark.long
def test_sent_learns_and_its_rates_are_jiwer_s(trained):
    found, clips = trained.summary(), trained.predictions()
    train, test = (clips[clips["split"] == split] for split in ("train", "test"))
    assert found["train_cer"] == jiwer.cer([*train["true"]], [*train["noisy"]])
    assert found["test_cer"] == jiwer.cer([*test["true"]], [*test["predicted"]]) < 0.35
    assert found["corrected_cer"] == jiwer.cer([*train["true"]], [*train["corrected"]])
    assert (train["corrected"] != train["noisy"]).any()
    assert max(point["dropped"] for point in trained.curves()) > 0


@pytest.mark.long
def test_each_level_is_reached_and_made_only_once(trained, monkeypatch):
    monkeypatch.setattr(corruption, "_corrupt", None)
    for level, rate in LEVELS.items():
        run = run_here("demo", corrupt=level, steps=1, seed=5, label_seed=0)
        assert run.summary()["train_cer"] == pytest.approx(rate, abs=0.01)
        assert run.predictions()["noisy"].equals(trained.predictions()["noisy"]) == (
            level == "medium"
        )


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_a_resumed_run_ends_as_an_unbroken_one(manifest, method):
    settings = {"method": method, "steps": 8, "batch_size": 16}
    whole = run_here(manifest, **settings)
    broken = work_on(run_here(manifest, 12 if method == "sent" else 4, **settings))
    assert broken.curves() == whole.curves()
    assert broken.predictions().equals(whole.predictions())
    assert whole.summary()["train_cer"] is None


@pytest.mark.slow
def test_test_transcripts_reach_nothing_and_a_dropped_signal_matters(manifest):
    def losses(path, **settings):
        run = run_here(path, method="sent", steps=9, **settings)
        return [(point["loss"], point["dev_cer"]) for point in run.curves()]

    other = variant(manifest, lambda t: t.assign(text=t["text"].mask(t["split"] == "test", "x")))
    assert losses(other) == losses(manifest) != losses(manifest, drop="il, emal")


@pytest.mark.long
def test_the_smallest_corpus_trains_and_says_what_is_missing(manifest):
    few = variant(manifest, lambda table: table.query("split != 'test'").groupby("split").head(2))
    found = run_here(few, method="sent", corrupt="easy").summary()
    assert (found["step"], found["test_cer"]) == (2 * 100, None)
    assert "no test clips" in " ".join(found["notes"])


@pytest.mark.slow
def test_the_paper_s_size_trains(manifest):
    few = variant(manifest, lambda table: table.groupby("split").head(2))
    weights = run_here(few, model="paper", steps=1).model_folder() / "weights.safetensors"
    assert 25e6 < weights.stat().st_size / 4 < 30e6


def test_a_corpus_goes_with_its_last_run_and_rocl_has_a_limit(manifest, workspace, monkeypatch):
    config = SpeechConfig(data=str(variant(manifest, lambda table: table[1:])))
    first, second = create(config), create(config)
    folder = workspace / "speech" / first.record.digest
    first.remove(for_good=True)
    assert folder.exists()
    second.remove(for_good=True)
    assert not folder.exists()
    monkeypatch.setattr("noisyag_core.speech.launch.MOST_CELLS", 1000)
    with pytest.raises(InputError, match="limit of 1,000"):
        create(config.replace(method="rocl"))


@pytest.mark.slow
def test_the_command_and_the_run_commands(cli, manifest, tmp_path):
    found = cli("speech", manifest, "--method", "SELFIE", "--steps", 3)
    assert (found["status"], found["units"], found["train_cer"]) == ("done", "characters", None)
    assert found["test_cer"] > 0
    assert len(cli("runs", "show", found["run"])["curves"]) == 3
    assert found["run"] in [run["run"] for run in cli("runs", "list")["runs"]]
    assert "transcribe" in cli(
        "predict", found["run"], manifest, "--out", tmp_path / "p.csv", exits=2
    )
    assert "at least one" in cli(
        "speech", "demo", "--method", "sent", "--drop", "il,ie,he,emal", exits=2
    )
    assert "'easy'" in cli("speech", "demo", "--method", "wn", "--corrupt", "awful", exits=2)


@pytest.mark.long
def test_new_clips_are_transcribed_at_any_rate(cli, trained, tmp_path):
    test = trained.predictions().query("split == 'test'")[:20]
    for clip in test.index:
        samples = resample_poly(demo_sound(clip)[0], 441, 80)
        soundfile.write(tmp_path / f"{clip}.wav", np.column_stack([samples] * 2), 44100, "FLOAT")
    cli("runs", "export", trained.id, "--out", tmp_path / "model")
    found = cli("transcribe", tmp_path / "model", tmp_path, "--out", tmp_path / "heard.csv")
    heard = pd.read_csv(tmp_path / "heard.csv")
    assert heard["text"].tolist() == [row["text"] for row in found["transcripts"]]
    assert jiwer.cer([*test["predicted"]], [*heard["text"]]) < 0.1
    twice = transcribe(trained, [heard["audio"][0]] * 2)
    assert twice["text"].tolist() == [heard["text"][0]] * 2
    assert "gone.wav' is missing" in cli("transcribe", trained.id, tmp_path / "gone.wav", exits=2)


def test_every_faulty_clip_is_named_before_a_run_is_made(cli, manifest):
    folder, before = manifest.parent, len(list_runs())
    (folder / "text.wav").write_text("not sound")
    (folder / "cut.flac").write_bytes((folder / "0.flac").read_bytes()[:3000])
    soundfile.write(folder / "empty.wav", np.zeros(0), 8000)
    soundfile.write(folder / "long.wav", np.zeros(31 * 8000), 8000)
    names = ["gone.wav", "text.wav", "cut.flac", "empty.wav", "long.wav"]
    path = variant(manifest, lambda t: t.assign(audio=[*names, *t["audio"][5:]]))
    message = cli("speech", path, "--method", "wn", exits=2)
    assert all(f"'{name}' in row {row}" in message for row, name in enumerate(names, 2))
    assert len(list_runs()) == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda t: t.drop(columns="split"), "no column split"),
        (lambda t: t.replace({"split": {"dev": "eval"}}), "the split 'eval'"),
        (lambda t: t.query("split != 'dev'"), "dev split has 0 clips"),
        (lambda t: t.assign(text=["", *t["text"][1:]]), "Row 2 has no text"),
        (lambda t: t.assign(text="x" * 601), "limit of 600"),
        (lambda t: pd.concat([t, t[:1].assign(split="test")]), "'0.flac' is in two splits"),
    ],
)
def test_a_faulty_manifest_is_explained(manifest, change, cause):
    with pytest.raises(InputError, match=cause):
        open_corpus(str(variant(manifest, change)), Reading())


def test_a_manifest_as_people_save_it(manifest):
    table = pd.read_csv(manifest).rename(columns={"audio": "File", "text": " Transcript"})
    table = table.assign(split=table["split"].replace("dev", "validation").str.upper())
    table["File"] = ".\\" + table["File"]
    path = manifest.with_name("saved.csv")
    path.write_text("\ufeffMy clips;;\r\n\r\n" + table.to_csv(sep=";", index=False), "utf-8")
    assert open_corpus(str(path), Reading()) == open_corpus(str(manifest), Reading())


def test_an_aishell_folder_becomes_a_manifest(cli, manifest, tmp_path):
    root, lines = tmp_path / "data_aishell", ["BAC009S0009W0001 没 有 录音"]
    assert "aishell_transcript" in cli("aishell", tmp_path, "--out", tmp_path / "a.csv", exits=2)
    for number, split in enumerate(["train"] * 3 + ["dev"] * 2 + ["test"]):
        name = f"BAC009S000{number}W0122"
        (folder := root / "wav" / split / f"S000{number}").mkdir(parents=True)
        shutil.copy(manifest.with_name("1.wav"), folder / f"{name}.wav")
        lines += [f"{name} 而 对   楼市 "] * (number > 0)
    (root / "transcript").mkdir()
    (root / "transcript/aishell_transcript_v0.8.txt").write_text("\n".join(lines), "utf-8")
    found = cli("aishell", tmp_path, "--out", out := tmp_path / "lists" / "aishell.csv")
    assert found["splits"] == {"train": 2, "dev": 2, "test": 1}
    assert found["notes"] == [
        "Left out 1 clip with no transcript.",
        "Left out 1 transcript with no clip.",
    ]
    assert set(open_corpus(str(out), Reading()).clips["text"]) == {"而对楼市"}


@pytest.mark.long
def test_the_speech_view_plays_a_clip_with_its_differences(trained):
    app = visit("sent", view="Speech", runs=trained.id)
    assert f"{trained.summary()['test_cer']:.1%} of the test characters" in said(app, "finding")
    passages = said(app, "passage")
    assert all(f"<b>{title}</b>" in passages for title in ("Noisy", "Corrected", "True"))
    assert "<mark>" in passages
    assert len(app.get("audio")) == 1


@pytest.mark.browser
@pytest.mark.long
def test_the_page_starts_a_run_and_streams_its_error_rate(workspace):
    with Server(workspace) as server, browser_page() as page:
        page.set_viewport_size({"width": 1280, "height": 1600})
        open_page(page, f"{server.url}/sent")
        page.get_by_text("Speech", exact=True).click()
        manifest = page.get_by_role("combobox", name="Manifest")
        manifest.fill("nowhere.csv")
        manifest.press("Enter")
        page.get_by_role("button", name="Start").click()
        expect(page.get_by_role("alert")).to_contain_text("There is no file")
        manifest.click()
        manifest.fill("demo")
        page.get_by_role("option", name="demo", exact=True).click()
        page.get_by_role("button", name="Start").click()
        expect(page.locator(".said.finding")).to_contain_text("characters wrong so far")
        for run in list_runs()[:2]:
            run.cancel()
        assert [run.config.method for run in list_runs()[:2]] == ["wn", "sent"]
        expect(page.get_by_role("button", name="Resume")).to_have_count(2)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize("method", METHODS)
def test_each_method_trains_and_resumes_on_cuda(manifest, method):
    run = create(SpeechConfig(data=str(manifest), method=method, steps=8))
    work_on(work_on(run, "cuda:0", stop_at=12 if method == "sent" else 4), "cuda:0")
    assert run.status == "done", (run.job.folder / "log.txt").read_text()
