"""Resource-hours and waits over a period, computed with pandas. Time that was not observed adds nothing to any."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from datetime import datetime, timedelta

import pandas as pd

from dashboard.history.records import Sample, Selection
from dashboard.history.store.reader import History
from dashboard.history.store.tables import to_micros
from dashboard.model.words import spreadsheet_text

_FIGURES = ["used", "borrowed", "nominal"]


def resource_hours(history: History, since: datetime, until: datetime) -> pd.DataFrame:
    """Returns the columns queue, flavor, resource, used, borrowed and nominal, for whatever had quota or use."""
    first, last = _counters_at(history, [since, until])
    hours = last.sub(first.reindex(last.index, fill_value=0)).clip(lower=0) / 3600
    return _with_keys(hours[hours.any(axis=1)].sort_index())


def hours_by_bin(history: History, edges: Sequence[datetime], resource: str) -> pd.DataFrame:
    """Returns the hours of one resource that each queue used: a row for each queue, and a column for each bin."""
    used = pd.concat(
        [each["used"] for each in _counters_at(history, edges, f"\t{resource}")], axis=1, ignore_index=True
    )
    hours = used.fillna(0).diff(axis=1).iloc[:, 1:].clip(lower=0) / 3600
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


def _counters_at(history: History, times: Sequence[datetime], ending: str = "") -> list[pd.DataFrame]:
    """Returns the counters whose keys have this ending at each time, which mostly lies between two samples."""
    # Before history begins there may be a sample of time that has been forgotten since.
    began = next((span.began for span in history.observed(None, history.until)), history.until)
    times = [min(max(time, began), history.until) for time in times]
    samples = history.samples_around(times)
    taken, frames = [sample.at for sample in samples], [_frame(sample, ending) for sample in samples]
    found = []
    for time in times:
        place = bisect_left(taken, time)
        if place in (0, len(samples)):
            found.append(frames[min(place, len(frames) - 1)] if frames else pd.DataFrame(columns=_FIGURES, dtype=float))
        else:
            after, share = frames[place], (time - taken[place - 1]) / (taken[place] - taken[place - 1])
            found.append(after * share + frames[place - 1].reindex(after.index, fill_value=0) * (1 - share))
    return found


def _frame(sample: Sample, ending: str) -> pd.DataFrame:
    counters = sample.counters
    rows = zip(counters.keys, counters.used, counters.borrowed, counters.nominal, strict=True)
    wanted = {key: figures for key, *figures in rows if key.endswith(ending)}
    return pd.DataFrame(list(wanted.values()), pd.Index(list(wanted), dtype=object), _FIGURES, dtype=float)


def _with_keys(frame: pd.DataFrame) -> pd.DataFrame:
    keys = pd.DataFrame([key.rsplit("\t", 2) for key in frame.index], frame.index, ["queue", "flavor", "resource"])
    return keys.join(frame)
