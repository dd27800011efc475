from dashboard.model.sentence import Mention, say
from dashboard.queries.glossary import TERMS
from dashboard.ui.addresses import url
from dashboard.ui.glossary import explained
from dashboard.ui.links import object_link
from dashboard.ui.markup import joined, prose, render, tag
from dashboard.ui.widgets import amount


def test_strings_are_text_at_any_depth_and_in_attributes():
    built = tag("p.muted", ["<b>", (tag("i", "&\x1b"), None)], title='"><x', aria_label=None)
    assert built.source == '<p class="ql-muted" title="&quot;&gt;&lt;x">&lt;b&gt;<i>&amp;\\x1b</i></p>'


def test_joined_leaves_out_what_is_empty():
    assert render(joined(["a", None, "", "b"])) == "a · b"


def test_backticks_in_our_own_prose_become_code():
    assert render(prose("Set `a<b` now")) == "Set <code>a&lt;b</code> now"


def test_a_term_is_explained_but_not_inside_a_name():
    shown = render(explained("The cohort gpu-cohort holds Workload/a/b."))
    assert shown.count("<abbr") == 1
    assert shown.endswith(">cohort</abbr> gpu-cohort holds Workload/a/b.")
    assert TERMS["cohort"].partition(".")[0] in shown


def test_an_amount_is_rounded_with_the_exact_value_on_hover():
    assert (
        amount("memory", 1537 * 2**30, bare=True).source
        == '<span class="ql-amount" title="memory: 1537Gi">1.5 TiB</span>'
    )


def test_a_name_cannot_leave_its_query_parameter():
    assert url("job", ref="Job/a/b&c=#d", q="") == "./job?ref=Job/a/b%26c%3D%23d"


def test_an_object_links_to_the_page_that_shows_it():
    assert 'href="./quotas?cohort=all"' in render(object_link("Cohort/all"))
    assert 'href="./job?ref=MPIJob/a/b"' in render(object_link("MPIJob/a/b"))
    assert render(object_link("StorageClass/x")) == "StorageClass/x"


def test_what_a_sentence_mentions_is_a_link_and_its_terms_are_still_explained():
    shown = render(explained(say("The cohort waits for ", Mention("Job/a/<b>", "a/<b>"), ".")))
    assert shown.endswith('cohort</abbr> waits for <a class="ql-link" href="./job?ref=Job/a/%3Cb%3E">a/&lt;b&gt;</a>.')
