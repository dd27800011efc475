import json
import pickle
from fractions import Fraction

import pytest

from dashboard.model.sentence import Mention, say
from dashboard.queries.amount import Amount, amount_of
from dashboard.queries.answer import from_json, to_json
from dashboard.queries.scope import WHOLE_CLUSTER, Scope
from dashboard.queries.verdicts import NeedView


@pytest.mark.parametrize(
    ("resource", "units", "quantity", "words"),
    [
        ("cpu", 1500, "1500m", "1.5 CPUs"),
        ("cpu", Fraction(1, 2), "500u", "0 CPUs"),
        ("memory", 3 * 1024**3, "3Gi", "3 GiB of memory"),
        ("nvidia.com/gpu", Fraction(5, 2), "2500m", "2.5 GPUs"),
    ],
)
def test_an_amount_is_a_quantity_in_json_and_comes_back_exact(resource, units, quantity, words):
    written = to_json(amount_of(resource, units))
    assert json.loads(written) == quantity
    back = from_json(written, Amount)
    assert (back.units(resource), back.human(resource)) == (units, words)


def test_a_sentence_is_plain_ascii_text_in_json_and_keeps_its_mentions_in_a_pickle():
    where = say("the quota of ", Mention("ClusterQueue/a", "a\u202e"))
    need = NeedView("cpu", where, Amount("2"), Amount("1"))
    assert r'"where": "the quota of a\u202e"' in to_json(need)
    assert pickle.loads(pickle.dumps(need)).where.parts == where.parts


def test_narrowing_a_scope_never_widens_it():
    assert [WHOLE_CLUSTER.within("a").sees(namespace) for namespace in ("a", "b", "")] == [True, False, True]
    assert not any(Scope(frozenset("a"), gated=True).within("b").sees(namespace) for namespace in "ab")
