"""A kind's view of a step, with what a reader answered and quoted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from sayso.fidelity.analysis import Viewer, ViewerWrapper
from sayso.fidelity.columns import Row
from sayso.fidelity.reading.codebook import Codebook
from sayso.fidelity.records import Trial
from sayso.fidelity.report import Exhibit


class ReadingViewer(ViewerWrapper):
    def __init__(self, inner: Viewer, codebooks: Sequence[Codebook]) -> None:
        self._codebooks = codebooks
        self._links = [link for each in codebooks for link in each.links]
        self._questions = {
            name: topic.title for each in codebooks for name, topic in each.questions.items()
        }
        super().__init__(inner, self._links)

    def explain(self, row: Row) -> Iterator[tuple[str, str]]:
        yield from self.inner.explain(row)
        for codebook in self._codebooks:
            for link, title in codebook.links.items():
                if row[link] == "unscorable":
                    yield title, f"unscorable: {row[f'{link}_reason']}."
                elif row[link]:
                    yield title, f"{row[link]}. {codebook.grounds(link, row)}"
        for name, title in self._questions.items():
            quote = row[f"{name}_quote"]
            if row[name]:
                yield title, f"{row[name]}, from “{quote}”" if quote else str(row[name])
            elif row[f"{name}_reason"]:
                yield title, f"no reading: {row[f'{name}_reason']}."

    def worth_reading(self, scores: pd.DataFrame) -> tuple[list[str], str]:
        names, count = self.inner.worth_reading(scores)
        if not self._links:
            return names, count
        read = scores["id"][(scores[self._links] == "inconsistent").any(axis=1)].tolist()
        count += f" By the reader, {len(read):,} of {len(scores):,} steps are inconsistent."
        return list(dict.fromkeys([*names, *read])), count.strip()

    def exhibits(self, trial: Trial, rows: Sequence[Row]) -> Iterator[Exhibit]:
        for row, exhibit in zip(rows, self.inner.exhibits(trial, rows), strict=True):
            quotes = {
                f"{title}: {row[name]}": str(row[f"{name}_quote"])
                for name, title in self._questions.items()
                if row[f"{name}_quote"]
            }
            yield replace(exhibit, readers_quotes=quotes)
