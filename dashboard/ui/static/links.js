// A plain link reloads the page, which would drop this viewer's dump and pause. Streamlit follows
// history changes within the session, so turn a click on one of our links into one.
if (!window.queuelensLinks) {
  window.queuelensLinks = true;
  document.addEventListener("click", (event) => {
    if (event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    const inRow = window.getSelection().isCollapsed && event.target.closest("tr")?.querySelector("a.ql-select");
    const link = event.target.closest("a") || inRow;
    if (!link || !link.classList.contains("ql-link")) return;
    event.preventDefault();
    const samePage = link.pathname === window.location.pathname;
    window.history.pushState(null, "", link.href);
    window.dispatchEvent(new PopStateEvent("popstate"));
    if (!samePage) document.querySelector('[data-testid="stMain"]').scrollTo(0, 0);
  });
}
