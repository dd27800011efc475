"""Look-ups that know what they read, so that the next Index works out again only those that a change can reach.

Nobody lists what a rule depends on. Each look-up is handed an Index of its own (`reader.py`), which notes all that is
read through it. A result carries over if each thing that it read comes out the same again.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any
from weakref import ref

from dashboard.diagnosis.sameness import same
from dashboard.model.memo import Call, Memo

if TYPE_CHECKING:
    from dashboard.diagnosis.index import Index


class Result:
    """It stays one object for as long as its value stays the same."""

    __slots__ = ("call", "current_in", "is_probe", "reads", "value")

    def __init__(self, call: Call, value: Any, is_probe: bool) -> None:
        self.call, self.value, self.is_probe = call, value, is_probe
        self.reads: tuple[Result, ...] | None = None
        """In the order of reading. None where it has to be worked out for every Index."""
        self.current_in: object = None


class Lookups(Memo):
    """The memo of an Index that follows another."""

    def __init__(self, index: "Index", reader: Callable[["Reads"], "Index"], earlier: object) -> None:
        self.index, self._reader = index, reader
        self._results: dict[Call, Result] = {}
        self._earlier: dict[Call, Result] = {}
        self._stamp = object()
        self._is_settled = False
        if isinstance(earlier, Lookups):
            earlier.settle()
            self._earlier = earlier._results

    def settle(self) -> None:
        """Lets go of the earlier results that nothing has asked for.

        The next Index will do the same, so there is no use in noting what is read from now on, for a page or a search.
        """
        self._earlier, self._is_settled = {}, True

    def clear(self) -> None:
        """The next Index may still be reading the results, so they are let go and not emptied."""
        super().clear()
        self._results, self._earlier = {}, {}

    def work_out(self, call: Call) -> Any:
        return self.result(call, is_probe=False).value

    def result(self, call: Call, is_probe: bool) -> Result:
        """A probe is a cheap look at the Index itself, which is simply repeated."""
        if result := self._results.get(call):
            return result
        result = self._earlier.get(call)
        if is_probe:
            value = call[0](self.index, *call[1:])
            if not (result and same(result.value, value)):
                result = Result(call, value, is_probe)
        elif not (result and self._still_holds(result)):
            result = self._computed(call, result)
        # Of two threads that worked it out at once, the first to finish wins.
        result = self._results.setdefault(call, result)
        result.current_in = self._stamp
        return result

    def _still_holds(self, result: Result) -> bool:
        """It stops at the first difference, since later reads may make sense only if the earlier ones are the same."""
        if result.reads is None:
            return False
        stamp = self._stamp
        try:
            for read in result.reads:
                if read.current_in is not stamp and self.result(read.call, read.is_probe) is not read:
                    return False
        except Exception:  # what it read is gone; if that is an error, working it out again raises it
            return False
        return True

    def _computed(self, call: Call, earlier: Result | None) -> Result:
        if self._is_settled:
            return Result(call, call[0](self.index, *call[1:]), False)
        reads = Reads(self)
        reader, kept = self._reader(reads), ref(reads)
        value = call[0](reader, *call[1:])
        found, is_whole = tuple(reads.results.values()), reads.is_whole
        reader.memo.clear()
        del reader, reads
        # A value that kept its Index can read more later. One that read nothing may be a shelf for callers to fill.
        is_shelf = not found and (len(call) == 1 or value == {})
        if kept() or is_shelf or not is_whole:
            return Result(call, value, False)
        if not (earlier and earlier.reads is not None and same(earlier.value, value)):
            earlier = Result(call, value, False)
        earlier.call, earlier.reads = call, found
        return earlier


class Reads:
    """What one look-up has read so far."""

    __slots__ = ("__weakref__", "is_whole", "lookups", "results")

    def __init__(self, lookups: Lookups) -> None:
        self.lookups = lookups
        self.results: dict[Call, Result] = {}
        self.is_whole = True
        """False once it has read something unknown, such as whatever made a look-up raise."""

    def probe(self, *call: Any) -> Any:
        """Returns `call[0](index, *call[1:])`, of the Index itself."""
        return (self.results.get(call) or self.note(call, is_probe=True)).value

    def note(self, call: Call, is_probe: bool) -> Result:
        try:
            result = self.results[call] = self.lookups.result(call, is_probe)
        except Exception:
            self.is_whole = False
            raise
        return result
