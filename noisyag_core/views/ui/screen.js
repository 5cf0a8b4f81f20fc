// Tells the server how wide the page is, and keeps the sidebar out of the way.
export default function ({ data, setStateValue }) {
  const page = document.querySelector('[data-testid="stMainBlockContainer"]');
  const listening = new AbortController();
  let told = data.width;
  let timer;

  function tell() {
    const room = page.firstElementChild.clientWidth;
    const width = data.widths.findLast((each) => each <= room) ?? data.widths[0];
    if (room && width !== told) setStateValue("width", (told = width));
  }
  const resized = new ResizeObserver(() => {
    clearTimeout(timer);
    timer = setTimeout(tell, 150);
  });
  resized.observe(page);

  // A list keeps the focus after it closes, and would take the keys that decide a review card.
  const closed = new MutationObserver((changes) => {
    for (const { target, oldValue } of changes) {
      const hasClosed = oldValue === "true" && target.ariaExpanded === "false";
      if (hasClosed && target.matches("input") && document.querySelector(".st-key-card")) {
        setTimeout(() => target.blur());
      }
    }
  });
  const watch = { attributeFilter: ["aria-expanded"], attributeOldValue: true, subtree: true };
  closed.observe(document.body, watch);

  // On a phone the sidebar covers the page that was just chosen.
  function uncover({ target }) {
    if (innerWidth < 768 && target.closest('[data-testid="stSidebar"] a')) {
      document.querySelector('[data-testid="stSidebarCollapseButton"] button')?.click();
    }
  }
  document.addEventListener("click", uncover, { signal: listening.signal });

  return () => {
    clearTimeout(timer);
    [resized, closed].forEach((observer) => observer.disconnect());
    listening.abort();
  };
}
