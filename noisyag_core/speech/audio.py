"""Reading a clip, and turning it into filter banks."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from math import gcd
from pathlib import Path

import numpy as np
import soundfile

from noisyag_core.errors import InputError
from noisyag_core.wording import counted

BANDS = 80
SILENCE = -2.0
"""The lowest value of a filter bank. The loudest of each clip is 2."""
LONGEST = 30
"""Seconds."""
SUFFIXES = (".wav", ".flac")
_FFT = 512
Progress = Callable[[float], object]


def read_clip(path: Path) -> tuple[np.ndarray, int]:
    """Return a clip's samples as one channel, and their rate.

    An error's message has no subject, so that the caller can put the clip's name before it.
    """
    try:
        with path.open("rb") as stream, soundfile.SoundFile(stream) as file:
            if file.frames > LONGEST * file.samplerate:
                raise InputError(f"is longer than {LONGEST} seconds")
            samples, rate = file.read(dtype="float32", always_2d=True).mean(1), file.samplerate
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError("is missing") from None
    except (OSError, ValueError, soundfile.SoundFileError):
        raise InputError("cannot be read as WAV or FLAC") from None
    if not len(samples) or not np.isfinite(samples).all():
        raise InputError("holds no sound")
    return samples, rate


def read_clips(
    paths: Sequence[tuple[str, Path]], progress: Progress | None = None
) -> Iterator[tuple[np.ndarray, int]]:
    """Yield each clip's samples and rate. At the end, one error names all the faulty clips."""
    faults = []
    for done, (name, path) in enumerate(paths):
        if progress:
            progress(done / len(paths))
        try:
            yield read_clip(path)
        except InputError as error:
            faults.append(f"{name} {error}")
    if faults:
        more = f"; and {len(faults) - 10:,} more" if len(faults) > 10 else ""
        raise InputError(
            f"{counted(len(faults), 'clip')} cannot be used: {'; '.join(faults[:10])}{more}. "
            "Mend or remove them. A path in a manifest starts from the manifest's folder."
        )


def filter_banks(samples: np.ndarray, source_rate: int, rate: int) -> np.ndarray:
    """Return a clip's log mel energies, shaped (frames, BANDS).

    A window lasts 25 ms, and one starts every 10 ms. Only the 80 dB below the peak are kept.
    """
    from scipy import fft, signal

    common = gcd(rate, source_rate)
    samples = signal.resample_poly(samples, rate // common, source_rate // common)
    size, hop = rate // 40, rate // 100
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, size // 2), size)[::hop]
    power = abs(fft.rfft(frames * np.hanning(size).astype(np.float32), _FFT)) ** 2
    energies = np.log10((power @ _mel_filters(rate)).clip(1e-20))
    return ((energies - energies.max()) / 2 + 2).clip(SILENCE).astype(np.float16)


@cache
def _mel_filters(rate: int) -> np.ndarray:
    """Return triangular filters, evenly spaced on the mel scale from 20 Hz to half the rate."""
    low, high = np.log1p(np.array([20, rate / 2]) / 700)
    corners = 700 * np.expm1(np.linspace(low, high, BANDS + 2))
    hertz = np.fft.rfftfreq(_FFT, 1 / rate)
    triangles = [np.interp(hertz, corners[n : n + 3], [0, 1, 0]) for n in range(BANDS)]
    return np.column_stack(triangles).astype(np.float32)
