"""Print the real-video tables of docs/results.md, from your own copies of the recordings.

    python benchmarks/real_video.py [--pets VIDEO ANNOTATIONS DETECTIONS] [--mot FOLDER ...]

`footage/pets.py` and `footage/mot.py` state the files. ByteTrack needs `pip install trackers`.
A cell counts the clips that end on the right person / on a wrong one / on nobody.
"""

import argparse
import logging
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from footage import rivals
from footage.clips import (
    Recording,
    backwards,
    clips_of,
    ending,
    with_a_worse_detector,
    with_stereo_depth,
)
from footage.mot import read_mot
from footage.pets import read_pets

TRACKERS = {"`Follower`": rivals.ours, "Textbook": rivals.textbook, "ByteTrack": rivals.bytetrack}
TUNED = (
    "PETS09-S2L1",
    "ETH-Sunnyday",
    "TUD-Stadtmitte",
    "MOT16-09",
)  # The tracker was tuned on these.
RATE = 4  # frames a second, unless a way of playing says otherwise


def ways_to_play(recording: Recording) -> Iterator[tuple[str, Recording, float]]:
    """Each one's name, what it plays, and at what rate."""
    yield "As it is", recording, RATE
    yield "At about 2 frames a second", recording, 2
    yield "With boxes dropped and shifted", with_a_worse_detector(recording), RATE
    if recording.name != "PETS09-S2L1":  # Its tables have few frames, and its people are far away.
        yield "At about 12 frames a second", recording, 12
        yield "With stereo depth", with_stereo_depth(recording), RATE


def endings(recording: Recording, rate: float) -> dict[str, Counter]:
    """Of each tracker, forwards and backwards."""
    counts = {name: Counter() for name in TRACKERS}
    for played in recording, backwards(recording):
        for clip in clips_of(played, rate):
            for name, tracker in TRACKERS.items():
                counts[name][ending(clip, tracker(played, clip))] += 1
    return counts


def row(name: str, counts: dict[str, Counter]) -> str:
    cells = (f"{it['right']} / {it['wrong']} / {it['lost']}" for it in counts.values())
    return f"| {name} | {' | '.join(cells)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pets", nargs=3)
    parser.add_argument("--mot", nargs="+", type=Path, default=[])
    options = parser.parse_args()
    logging.disable()  # `Follower` rightly warns that these cameras do not obey its commands.
    recordings = [read_pets(*options.pets)] if options.pets else []
    pooled: dict[str, dict[str, Counter]] = {}
    print(f"| | {' | '.join(TRACKERS)} |\n|---|---|---|---|")
    for recording in [*recordings, *map(read_mot, options.mot)]:
        for way, played, rate in ways_to_play(recording):
            counts = endings(played, rate)
            print(row(f"{recording.name}: {way.lower()}", counts), flush=True)
            group = "Tuned on" if recording.name in TUNED else "Not tuned on"
            for name, own in counts.items():
                pooled.setdefault(f"{group}: {way.lower()}", {}).setdefault(name, Counter()).update(
                    own
                )
    for way, counts in pooled.items():
        print(row(way, counts))
