// A plain link reloads the page, which would drop this viewer's dump and pause. Streamlit follows
// history changes within the session, so turn a click on one of our links into one.
if (!window.queuelensLinks) {
  window.queuelensLinks = true;
  document.addEventListener("click", (event) => {
    if (event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    const inRow = window.getSelection().isCollapsed && event.target.closest("tr")?.querySelector("a.ql-select");
    const link = event.target.closest("a") || inRow;
    if (!link?.matches(".ql-link")) return;
    event.preventDefault();
    const target = new URL(link.href);
    if (link.dataset.sets) {
      const wanted = new URLSearchParams(target.search);
      target.search = window.location.search;
      for (const key of link.dataset.sets.split(" ")) {
        if (wanted.has(key)) target.searchParams.set(key, wanted.get(key));
        else target.searchParams.delete(key);
      }
    }
    const samePage = target.pathname === window.location.pathname;
    window.history.pushState(null, "", target);
    window.dispatchEvent(new PopStateEvent("popstate"));
    if (!samePage) document.querySelector('[data-testid="stMain"]').scrollTo(0, 0);
  });
}
