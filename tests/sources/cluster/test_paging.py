import json
import threading

import msgspec
import pytest

from dashboard.sources.cluster.api import Refused
from dashboard.sources.cluster.paging import pages


class Server:
    """Answers with one item a page. `layout` is the order of a page's keys."""

    def __init__(self, count, layout=("kind", "apiVersion", "metadata", "items"), before_the_end=lambda number: None):
        self.count, self.layout, self.before_the_end = count, layout, before_the_end
        self.asked = [threading.Event() for _ in range(count)]

    def get(self, path, query, shape, on_start):
        number = int(query.get("continue", 0))
        self.asked[number].set()
        metadata = {"resourceVersion": "7"} | ({"continue": str(number + 1)} if number + 1 < self.count else {})
        item = {"metadata": {"name": f"item-{number}", "annotations": {"continue": "0"}}}
        parts = {"kind": "PodList", "apiVersion": "v1", "metadata": metadata, "items": [item]}
        body = json.dumps({key: parts[key] for key in self.layout}, separators=(",", ":")).encode()
        on_start(body)
        self.before_the_end(number)
        return msgspec.json.decode(body, type=shape)


def names(found):
    return [json.loads(bytes(item))["metadata"]["name"] for page in found for item in page.items]


def test_a_custom_resources_token_comes_last_and_is_not_sought_in_its_items():
    server = Server(3, layout=("apiVersion", "items", "kind", "metadata"))
    assert names(pages(server, "/pods", {})) == ["item-0", "item-1", "item-2"]


def test_no_more_than_one_page_is_asked_for_ahead_of_the_reader():
    server = Server(4)
    reading = pages(server, "/pods", {})
    assert names([next(reading)]) == ["item-0"]
    assert server.asked[1].wait(60)
    assert not server.asked[2].wait(0.1)
    assert names(reading) == ["item-1", "item-2", "item-3"]


def test_a_page_that_fails_after_its_token_fails_the_list():
    def fail(number):
        if number == 1:
            raise Refused(500, "broken")

    with pytest.raises(Refused, match="broken"):
        list(pages(Server(3, before_the_end=fail), "/pods", {}))
