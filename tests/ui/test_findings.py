import re

from tests.support.build import paste
from tests.support.pages import html_of, links_of, run_page, text_of
from tests.support.recordings import recorded_report


def severities(**query):
    shown = html_of(run_page("findings", recorded_report("mixed/showcase"), **query))
    return re.findall(r"</span>(Error|Warning|Notice)</span>", shown)


def test_the_most_severe_come_first_and_the_address_can_narrow_them():
    everything = severities()
    assert everything == sorted(everything, key=["Error", "Warning", "Notice"].index)
    assert {"Warning", "Notice"} <= set(everything)
    assert set(severities(severity="notice")) == {"Notice"}


def test_a_finding_links_to_its_object_and_its_lesson():
    links = links_of(run_page("findings", recorded_report("quota/additive-0.11.4")))
    assert "./learn?lesson=cohort-quota-adds" in links
    assert any(link.startswith("./quotas?cohort=") for link in links)


def test_no_findings_says_what_there_was_to_check():
    assert "are not in the input" in text_of(run_page("findings", paste()))


def test_the_words_of_a_title_find_a_finding():
    shown = text_of(run_page("findings", recorded_report("mixed/showcase"), q="far below the hardware"))
    assert "ClusterQueue/data-eng" in shown
    assert "Quota is above the hardware" not in shown
