"""Progress on standard error: a live bar on a terminal or in Jupyter, plain lines in a log."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator

from rich import progress
from rich.console import Console

from tracking.common.compiling import announce_compiling
from unreal_blocks.world import World

STEPS_TO_START = 16  # Settling the drone and staging a scene take about as long as so many steps.
UNITS = ("hours", 3600), ("minutes", 60), ("s", 1)
FIRST_LINE_SECONDS, LINE_SECONDS = 2, 15  # before the first line that a log gets, and between them


def announce(text: str, show: bool) -> None:
    Console(stderr=True, quiet=not show, markup=False, highlight=False).print(text, soft_wrap=True)


def announce_duration(world: World, episodes: int, steps: int, show: bool) -> None:
    """Before flying in a slow world, say how long `episodes` with `steps` in all can take."""
    if world.step_time:
        batches = math.ceil(episodes / world.batch_size)
        seconds = batches * (steps / episodes + STEPS_TO_START) * world.step_time
        unit, size = next((it for it in UNITS if seconds >= 2 * it[1]), UNITS[-1])
        announce(
            f"The simulator flies up to {world.batch_size / world.step_time:,.1f} steps/s here. "
            f"At that rate, {steps:,} steps take about {math.ceil(seconds / size)} {unit}.",
            show,
        )


@contextlib.contextmanager
def progress_bar(title: str, total: int, show: bool) -> Iterator[Callable[[float, str], None]]:
    """Yields a function that takes how much is done, and a status to show beside the bar."""
    console = Console(stderr=True, quiet=not show, markup=False, highlight=False)
    live = console.is_interactive or console.is_jupyter
    bar = progress.Progress(
        progress.TextColumn(title, markup=False),
        progress.BarColumn(bar_width=20),
        progress.MofNCompleteColumn(),
        progress.TextColumn("{task.fields[status]}", markup=False),
        progress.TimeRemainingColumn(compact=True, elapsed_when_finished=True),
        console=console,
        refresh_per_second=2,
        speed_estimate_period=600,
        disable=not (show and live),
    )
    job = bar.add_task(title, total=total, status="starting")
    line_due = time.monotonic() + FIRST_LINE_SECONDS

    def report(done: float, status: str) -> None:
        nonlocal line_due
        before = bar.tasks[0].completed
        bar.update(job, completed=done, status=status)
        if not live and (time.monotonic() > line_due or done == total > before):
            line_due = time.monotonic() + LINE_SECONDS
            left = bar.tasks[0].time_remaining
            ending = f"  {left:.0f} s left" if left else ""
            console.print(f"{title} {int(done)}/{total}  {status}{ending}", soft_wrap=True)

    with announce_compiling(show, lambda done: bar.update(job, status=f"compiling ({done})")), bar:
        yield report
