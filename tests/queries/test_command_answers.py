"""A command's text is a function of its answer alone, so another process or a server can supply that answer."""

import pickle

import pytest

from dashboard.cli.headroom import print_headroom
from dashboard.cli.numa_text import print_numa
from dashboard.cli.queues_text import print_queues
from dashboard.cli.quota_text import print_quotas
from dashboard.cli.whatif_text import print_text
from dashboard.diagnosis.report import analyse
from dashboard.queries.answer import from_json, to_json
from dashboard.queries.headroom import headroom
from dashboard.queries.numa import numa
from dashboard.queries.queues import queues
from dashboard.queries.quota import quota
from dashboard.queries.scope import WHOLE_CLUSTER
from dashboard.queries.whatif import whatif
from dashboard.sources.demo import read_demo
from tests.support import volcano
from tests.support.build import paste
from tests.support.kueue import cluster_queue

DEMO = analyse(read_demo())
MANIFESTS = [
    each for kind in paste(cluster_queue("llm", 1), volcano.queue("sandbox")).objects.values() for each in kind.values()
]


@pytest.mark.parametrize(
    ("query", "arguments", "show"),
    [
        (quota, (), print_quotas),
        (quota, ("llm",), print_quotas),
        (quota, ("genomics",), print_quotas),
        (queues, (), print_queues),
        (queues, ("llm",), print_queues),
        (numa, (), print_numa),
        (numa, ("l40s-03",), print_numa),
        (numa, ("", "gpu=1"), print_numa),
        (headroom, ("search", "gpu=1"), print_headroom),
        (whatif, (MANIFESTS,), print_text),
    ],
)
def test_the_text_is_the_same_from_json_and_from_a_pickle(query, arguments, show, capsys):
    answer, texts = query(DEMO, WHOLE_CLUSTER, *arguments), set()
    for copy in (answer, from_json(to_json(answer), type(answer)), pickle.loads(pickle.dumps(answer))):
        show(copy)
        texts.add(capsys.readouterr().out)
    assert len(texts) == 1
