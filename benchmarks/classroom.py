"""Thirty visitors move sliders at once, on a classroom that serves noisyag-pilot on loopback.

A visitor speaks Streamlit's own protocol, since thirty browsers would not fit beside the server.
A response lasts from the move until the page's last element has arrived.
"""

import asyncio
import random
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import psutil
from common import NOISYAG, ensure, hardware, scratch_workspace, serving, show
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import ClientConnection, connect

DATA, VISITORS, MOVES = "noisyag-pilot", 30, 10
SLIDERS = (
    ("noise", "Noise rate"),
    ("noise", "Move the mistakes to the classes' borders"),
    ("replay", "Step"),
    ("dependence", "Clusters a class"),
    ("dependence", "Seed"),
)


@dataclass
class Visitor:
    socket: ClientConnection
    page: str
    label: str
    errors: list[str] = field(default_factory=list)
    slider: ForwardMsg | None = None

    async def load(self, rng: random.Random | None = None) -> float:
        """Open the page, or with `rng` move its slider to another place."""
        message = BackMsg()
        wanted = message.rerun_script
        wanted.page_name, wanted.query_string = self.page, f"data={DATA}"
        if rng and self.slider:
            slider, state = self.slider.delta.new_element.slider, wanted.widget_states.widgets.add()
            state.id, wanted.fragment_id = slider.id, self.slider.delta.fragment_id
            if slider.options:
                value = rng.choice(slider.options)
                state.string_array_value.data.append(value)
            else:
                steps = round((slider.max - slider.min) / slider.step)
                value = round(slider.min + slider.step * rng.randint(0, steps), 2)
                state.double_array_value.data.append(value)
        started, charts = time.perf_counter(), 0
        await self.socket.send(message.SerializeToString())
        while not (reply := ForwardMsg.FromString(await self.socket.recv())).HasField(
            "script_finished"
        ):
            element = reply.delta.new_element
            charts += element.HasField("plotly_chart")
            if element.slider.label == self.label:
                self.slider = reply
            if element.HasField("exception") or "said problem" in element.html.body:
                self.errors.append(element.exception.message or element.html.body)
        if not (charts and self.slider):
            self.errors.append("The page came without its chart or its slider.")
        return time.perf_counter() - started


async def lecture(
    port: int, sliders: tuple[tuple[str, str], ...], pause: float
) -> dict[str, object]:
    """All open their page. Then each moves, waits for the response, and pauses about `pause`."""
    together = asyncio.Barrier(VISITORS)

    async def attend(number: int) -> tuple[list[float], list[str]]:
        rng, url = random.Random(f"{number} {pause}"), f"ws://127.0.0.1:{port}/_stcore/stream"
        async with connect(
            url, max_size=None, proxy=None, ping_timeout=None, open_timeout=60
        ) as socket:
            visitor, times = Visitor(socket, *sliders[number % len(sliders)]), []
            await visitor.load()
            await together.wait()
            for _ in range(MOVES):
                await asyncio.sleep(rng.uniform(0, 2 * pause))
                times.append(await visitor.load(rng))
        return times, visitor.errors

    visits = await asyncio.gather(*map(attend, range(VISITORS)))
    times, errors = ([each for visit in visits for each in visit[part]] for part in (0, 1))
    for error in set(errors):
        print(error)
    return {
        "slider": ": ".join(sliders[0]) if len(sliders) == 1 else "all five",
        "pause": pause,
        "median": np.median(times),
        "95th percentile": np.percentile(times, 95),
        "errors": len(errors),
    }


def peak_memory(server: psutil.Process) -> float:
    """The most that the process has ever held, in MB."""
    status = Path(f"/proc/{server.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def main() -> None:
    with scratch_workspace():
        ensure(DATA, "noisyag/pilot.csv")
        started = time.perf_counter()
        subprocess.run([*NOISYAG, "prepare", DATA], check=True)
        print(f"prepare took {time.perf_counter() - started:.0f} s")
        with serving("--classroom", DATA) as (port, server):
            groups = [SLIDERS, *((slider,) for slider in SLIDERS)]
            rows = [asyncio.run(lecture(port, g, pause)) for pause in (2, 0) for g in groups]
            show(f"Seconds for a response, with {VISITORS} visitors. {hardware()}", rows, 2)
            print(f"The server's peak memory: {peak_memory(server):.0f} MB")


if __name__ == "__main__":
    main()
