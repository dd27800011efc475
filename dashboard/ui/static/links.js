// A plain link reloads the page, which would end this viewer's pause. Streamlit follows history changes within the
// session, so turn a click on one of our links, or a search, into one.
if (!window.queuelensLinks) {
  window.queuelensLinks = true;

  const go = (target, toTop) => {
    // Another cluster gets a session of its own, so that no filter, pause or what-if comes along.
    const own = document.querySelector(".ql-menu").dataset.cluster ?? "";
    if ((target.searchParams.get("cluster") ?? own) !== own) return window.location.assign(target);
    window.history.pushState(null, "", target);
    window.dispatchEvent(new PopStateEvent("popstate"));
    if (toTop) document.querySelector('[data-testid="stMain"]').scrollTo(0, 0);
  };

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
    go(target, target.pathname !== window.location.pathname || link.matches('.ql-pager [data-sets="page"]'));
  });

  document.addEventListener("submit", (event) => {
    if (!event.target.matches(".ql-find")) return;
    event.preventDefault();
    const target = new URL(event.target.dataset.address, window.location.href);
    target.searchParams.set("q", event.target.elements.q.value);
    go(target, true);
  });

  // Another search has other pages, so it starts at the first.
  document.addEventListener("input", (event) => {
    const address = new URL(window.location.href);
    if (!event.target.closest(".st-key-q") || !address.searchParams.has("page")) return;
    address.searchParams.delete("page");
    window.history.replaceState(null, "", address);
  });
}
