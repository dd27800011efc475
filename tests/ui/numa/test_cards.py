"""Volcano's shared cards on a node's page."""

from dashboard.diagnosis.report import analyse
from dashboard.queries.gate import ask
from dashboard.queries.nodes import node_detail
from dashboard.queries.scope import Scope
from tests.support.pages import run_page, text_of
from tests.support.vgpu import on_card, shared

REPORT = analyse(shared(on_card("a", 9000, 30)))


def test_a_node_shows_each_card_with_its_holders():
    text = text_of(run_page("nodes", REPORT, node="t4"))
    assert "9,000 of 16,000 1 of 10 30% team/on-a" in text
    assert "0 of 16,000 0 of 10 0% –" in text


def test_a_tenant_sees_what_a_card_has_left_and_not_who_holds_the_rest():
    first, _ = ask(node_detail, REPORT, Scope(frozenset(["other"])), "t4").cards
    assert (first.memory_used, first.holders) == (9000, ())
