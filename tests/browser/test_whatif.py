"""The What-if page in a browser."""

from playwright.sync_api import expect

from tests.support.browser import drawn, new_tab, visit

STARTS = "sandbox/fold-benchmark would start"


def choose(tab, label, option):
    tab.get_by_role("combobox", name=label, exact=True).fill(option)
    tab.get_by_role("option", name=option, exact=True).click()


def test_a_quota_starts_a_job_for_this_viewer_alone(tab, demo, chromium):
    """The demo's proof: with a borrowingLimit of 5 GPUs speech's job still waits, and with 6 it runs."""
    visit(tab, f"{demo}/whatif")
    choose(tab, "ClusterQueue or Cohort", "ClusterQueue/speech")
    choose(tab, "Setting", "borrowingLimit")
    expect(tab.get_by_label("New value")).to_have_attribute("placeholder", "Now 4; leave empty to unset")
    tab.get_by_label("New value").fill("5")
    tab.get_by_role("button", name="Add the change").click()
    answer = tab.locator(".ql-banner .ql-lead")
    expect(answer).to_contain_text("No job")
    drawn(tab)

    tab.get_by_label("From").fill("6")
    tab.get_by_label("From").press("Enter")
    expect(answer).to_contain_text("would start")
    expect(answer).to_contain_text("speech/diarization")
    expect(tab.get_by_label("From")).to_be_focused()

    with new_tab(chromium) as other:
        visit(other, f"{demo}/whatif")
        expect(other.get_by_text("Try a first change")).to_be_visible()
        expect(other.locator(".ql-banner")).to_have_count(0)
        visit(other, tab.url)
        expect(other.locator(".ql-banner .ql-lead")).to_have_text(answer.inner_text())


def test_a_fix_opens_filled_in_and_its_headroom_is_a_click_away(tab, demo):
    visit(tab, f"{demo}/job?ref=fold-benchmark")
    tab.get_by_role("link", name="Try in What-if").first.click()
    expect(tab.get_by_text(STARTS)).to_be_visible()
    expect(tab.get_by_label("From")).to_have_value("24")
    visit(tab, tab.url)
    expect(tab.get_by_label("From")).to_have_value("24")

    tab.get_by_role("link", name="Headroom").click()
    choose(tab, "Queue", "Queue/sandbox")
    tab.get_by_label("One pod's requests").fill("cpu=8")
    tab.get_by_label("One pod's requests").press("Enter")
    # The job that starts takes all 24 CPUs. Without the change it cannot, which leaves the old 16.
    expect(tab.locator(".ql-banner")).to_contain_text("0 more pods of 8 CPUs after your changes")
    expect(tab.locator(".ql-banner")).to_contain_text("Without your changes: 2")


def test_a_redraw_keeps_what_is_typed(tab, demo):
    visit(tab, f'{demo}/whatif?kind=Manifests&change=["queue","sandbox","capability","cpu","24"]')
    tab.get_by_label("A new job").press_sequentially("kind: Jo")
    tab.get_by_role("button", name="Remove").dispatch_event("click")  # redraws the page, and leaves the focus
    expect(tab.get_by_text("Try a first change")).to_be_visible()
    tab.keyboard.type("b")
    expect(tab.get_by_label("A new job")).to_have_value("kind: Job")


def test_a_redraw_keeps_a_half_typed_value(tab, demo):
    queue = 'change=["queue","sandbox","capability","cpu","24"]'
    visit(tab, f'{demo}/whatif?{queue}&change=["queue","genomics","capability","cpu","112"]')
    tab.get_by_label("From 16").fill("3")
    tab.get_by_role("button", name="Remove").last.dispatch_event("click")
    expect(tab.get_by_text(STARTS)).to_be_visible()
    tab.keyboard.type("2")
    expect(tab.get_by_label("From 16")).to_have_value("32")
