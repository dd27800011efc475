"""Resource-hours and waits over a period, computed with pandas. Time that was not observed adds nothing to any."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import chain

import pandas as pd

from dashboard.history.records import Sample, Selection
from dashboard.history.store.reader import History
from dashboard.history.store.tables import to_micros
from dashboard.model.words import spreadsheet_text

_FIGURES = ["used", "borrowed", "nominal"]


def resource_hours(history: History, since: datetime, until: datetime) -> pd.DataFrame:
    """Returns the columns queue, flavor, resource, used, borrowed and nominal, for whatever had quota or use."""
    frames = zip(_FIGURES, _counters_at(history, [since, until], _FIGURES), strict=True)
    hours = pd.DataFrame({figure: frame[1] - frame[0] for figure, frame in frames}).clip(lower=0) / 3600
    return _with_keys(hours[hours.any(axis=1)].sort_index())


def hours_by_bin(history: History, edges: Sequence[datetime], resource: str) -> pd.DataFrame:
    """Returns the hours of one resource that each queue used: a row for each queue, and a column for each bin."""
    (used,) = _counters_at(history, edges, ["used"], f"\t{resource}")
    hours = used.diff(axis=1).iloc[:, 1:].clip(lower=0) / 3600
    return hours.groupby([key.partition("\t")[0] for key in hours.index]).sum()


def waits_by_queue(history: History, selection: Selection) -> pd.DataFrame:
    """Returns the columns started, still_waiting, gave_up, p50 and p90, by queue.

    The percentiles are of the waits that ended with a start in the period, and of those that lasted at its end, each
    as long as it then was. Without the latter, a queue in which nothing starts would look the best.
    """
    assert selection.until
    waits = pd.DataFrame(history.waits(selection), columns=["queue", "outcome", "began", "ended"], dtype=object)
    waits, until = waits.astype({"began": "int64", "ended": "int64"}), to_micros(min(selection.until, history.until))
    waits["still_waiting"] = waits["ended"] > until
    waits["started"] = ~waits["still_waiting"] & (waits["outcome"] == "started")
    waits["gave_up"] = ~waits["still_waiting"] & ~waits["started"]
    waits["seconds"] = ((waits["ended"].clip(upper=until) - waits["began"]) / 1e6).mask(waits["gave_up"])
    by_queue = waits.groupby("queue")
    summary = by_queue[["started", "still_waiting", "gave_up"]].sum()
    return summary.assign(p50=by_queue["seconds"].quantile(0.5), p90=by_queue["seconds"].quantile(0.9))


def waiting_at(history: History, selection: Selection, times: Sequence[datetime]) -> list[int]:
    """Returns how many jobs were waiting to start at each time. The times divide the period evenly."""
    waits = history.waits_over_edges(selection, max(times[1] - times[0], timedelta(seconds=1)))
    began, ended = (sorted(wait[column] for wait in waits) for column in range(2))
    return [bisect_right(began, time) - bisect_right(ended, time) for time in map(to_micros, times)]


def csv_text(rows: Sequence[Sequence[object]], columns: Sequence[str]) -> str:
    cells = [[spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
    return pd.DataFrame(cells, columns=list(columns), dtype=object).to_csv(index=False, lineterminator="\n")


def _counters_at(
    history: History, times: Sequence[datetime], figures: Sequence[str], ending: str = ""
) -> list[pd.DataFrame]:
    """Returns a frame for each figure: a row for each key with this ending, and a column for each time."""
    # Before history begins there may be a sample of time that has been forgotten since.
    began = next((span.began for span in history.observed(None, history.until)), history.until)
    times = [min(max(time, began), history.until) for time in times]
    samples = history.samples_around(times)
    taken, frames = [sample.at for sample in samples], []
    for figure in figures:
        known = [_values(sample, figure, ending) for sample in samples] or [{}]
        columns = []
        for time in times:
            place = bisect_left(taken, time)
            if place in (0, len(samples)):
                columns.append(known[min(place, len(known) - 1)])
            else:  # a time mostly lies between two samples
                before, share = known[place - 1], (time - taken[place - 1]) / (taken[place] - taken[place - 1])
                columns.append({key: n * share + before.get(key, 0) * (1 - share) for key, n in known[place].items()})
        keys = list(dict.fromkeys(chain.from_iterable(columns)))
        cells = {number: [column.get(key, 0) for key in keys] for number, column in enumerate(columns)}
        frames.append(pd.DataFrame(cells, pd.Index(keys, dtype=object), dtype=float))
    return frames


def _values(sample: Sample, figure: str, ending: str) -> dict[str, float]:
    pairs = zip(sample.counters.keys, getattr(sample.counters, figure), strict=True)
    return {key: value for key, value in pairs if key.endswith(ending)}


def _with_keys(frame: pd.DataFrame) -> pd.DataFrame:
    keys = pd.DataFrame([key.rsplit("\t", 2) for key in frame.index], frame.index, ["queue", "flavor", "resource"])
    return keys.join(frame)
