import pickle

import pytest

from dashboard.cli.why_text import print_jobs, print_overview
from dashboard.queries.answer import from_json, to_json
from dashboard.queries.errors import NotFound
from dashboard.queries.gate import ask
from dashboard.queries.scope import WHOLE_CLUSTER, Scope
from dashboard.queries.why import WhyAnswer, why
from tests.support.recordings import recorded_report


@pytest.mark.parametrize("name", [None, "pretrain-30b", "crash-fem", "session-transformer"])
def test_an_answer_prints_the_same_after_it_has_crossed_to_another_process(name, capsys):
    answer = why(recorded_report("mixed/showcase"), WHOLE_CLUSTER, name)
    printed = []
    for copy in (answer, from_json(to_json(answer), WhyAnswer), pickle.loads(pickle.dumps(answer))):
        (print_jobs if name else print_overview)(copy)
        printed.append(capsys.readouterr().out)
    assert (name or "18 pending jobs") in printed[0]
    assert printed[1:] == printed[:2]


def test_a_scope_leaves_out_other_namespaces_jobs_and_never_suggests_one():
    report, llm = recorded_report("mixed/showcase"), Scope(frozenset({"llm"}))
    assert {job.namespace for job in ask(why, report, llm).jobs} == {"llm"}
    with pytest.raises(NotFound, match=r"^No job is named 'crash-fem'\.$"):
        ask(why, report, llm, "crash-fem")
