"""The folder of an evaluation: what new results replace in it, and what they leave."""

import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tracking.common.ledger import Content, Ledger
from tracking.evaluation.files.layout import FAILURES, RECORDINGS, SUMMARY, read_summary, recognise


class ResultsFolder:
    """It has three sets of files: the results, the recordings, and the failures' pictures.

    Each set is replaced whole, and only by a new one of its kind. Where one outlasts its results,
    summary.json has their summary under `earlier`.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.ledger = Ledger(path, "evaluation", recognise)

    def holds_results(self) -> bool:
        return any(map(self.ledger.names, (".", RECORDINGS, FAILURES)))

    def save(
        self, files: Mapping[str, Content], summary: dict[str, Any], recordings: Sequence[Path] = ()
    ) -> dict[str, Any]:
        """`recordings` are drafts. Returns what summary.json then holds."""
        before = read_summary(self.path)
        earlier, left = before.pop("earlier", {}), [FAILURES]
        replaced = self.ledger.names()
        if recordings:
            replaced += self.ledger.names(RECORDINGS)
        else:
            left.append(RECORDINGS)
        summary = _with_earlier(
            summary, {it: earlier.get(it, before) for it in left if self.ledger.names(it)}
        )
        arrays = {f"{RECORDINGS}/{draft.name}": draft for draft in recordings}
        self.ledger.replace({**arrays, **files, SUMMARY: _encoded(summary)}, replaced)
        return summary

    def add_failures(self, pictures: Sequence[Path], summary: dict[str, Any]) -> dict[str, Any]:
        """Like `save`, for pictures of the results that it has saved as `summary`."""
        earlier = {name: it for name, it in summary.get("earlier", {}).items() if name != FAILURES}
        summary = _with_earlier(summary, earlier)
        files = {f"{FAILURES}/{draft.name}": draft for draft in pictures}
        self.ledger.replace({**files, SUMMARY: _encoded(summary)}, self.ledger.names(FAILURES))
        return summary

    def warn_of_earlier(self, summary: dict[str, Any]) -> None:
        for name in summary.get("earlier", ()):
            logging.getLogger(__name__).warning(
                f"{self.path / name} is from an earlier evaluation, and not from this one. "
                f"{SUMMARY} describes that one under `earlier`."
            )


def _with_earlier(summary: dict[str, Any], earlier: dict[str, Any]) -> dict[str, Any]:
    own = {key: value for key, value in summary.items() if key != "earlier"}
    return own | {"earlier": earlier} if earlier else own


def _encoded(summary: dict[str, Any]) -> bytes:
    return json.dumps(summary, indent=2).encode() + b"\n"
