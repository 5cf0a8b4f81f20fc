// Mends the browser's history, and charts under a finger or a lasso.
// It runs before Streamlit's own script.
(() => {
  const listen = (type, listener) => addEventListener(type, listener, { capture: true });

  // Streamlit adds an entry to the history for every change to the URL. Here an action adds one at
  // most, and only if it follows a link or changes the view. Back then finds the view as it was left.
  const VIEW = ["data", "labels", "part"];
  const viewOf = (url) => [url.pathname, ...VIEW.map((name) => url.searchParams.get(name))].join("\n");
  const push = history.pushState.bind(history);
  let left = null; // The address at the user's last action, until that action has added its entry.
  let isLink = false;

  for (const type of ["pointerdown", "click", "keydown"]) {
    listen(type, ({ target }) => {
      left = new URL(location);
      isLink = Boolean(target.closest?.("a[href]"));
    });
  }
  listen("popstate", () => (left = null));
  history.pushState = (state, title, address) => {
    const next = new URL(address, location);
    if (left && (isLink ? next.href !== left.href : viewOf(next) !== viewOf(left))) {
      history.replaceState(state, title, left);
      push(state, title, next);
      left = null;
    } else {
      history.replaceState(state, title, next);
    }
  };

  // Plotly takes every touch for a drag. Kept from it, a swipe scrolls the page and a tap arrives as
  // a click. A chart gets the touches back once one of its tools is tapped, until a touch elsewhere.
  let armed = null;
  listen("touchstart", (event) => {
    const chart = event.target.closest(".js-plotly-plot");
    if (event.target.closest('.modebar-btn[data-attr="dragmode"]')) armed = chart;
    else if (chart !== armed) armed = null;
    if (chart && !armed) event.stopPropagation();
  });

  // Streamlit ignores a click on a mark while the lasso is the tool. Here it selects that mark.
  const mended = new WeakSet();
  listen("pointerdown", ({ target }) => {
    const chart = target.closest?.(".js-plotly-plot");
    if (!chart || mended.has(chart)) return;
    mended.add(chart);
    chart.on("plotly_click", ({ points: [{ curveNumber, pointIndex }] }) => {
      if (chart.layout.dragmode !== "lasso") return;
      chart.emit("plotly_selected", { points: [{ curveNumber, pointIndex }] });
    });
  });

  // The answer to a click comes into view: a mark's texts, or what a button did.
  const ANSWERS = [
    [".js-plotly-plot, .dragcover", ".said.listed"],
    [".stButton, .stFormSubmitButton", ".said.success, .said.problem"],
  ];
  let awaited = null;
  const shown = (kind) => [...document.querySelectorAll(`.stMain :is(${kind})`)];

  function reveal() {
    const answer = shown(awaited.kind).find((each) => !awaited.old.has(each.textContent));
    if (answer || awaited.page !== location.pathname) watcher.disconnect();
    // What lies above the answer may still be moving.
    if (answer) setTimeout(() => answer.scrollIntoView({ block: "nearest" }), 200);
  }
  const watcher = new MutationObserver(reveal);
  for (const type of ["pointerdown", "keydown", "wheel", "popstate"]) {
    listen(type, () => watcher.disconnect());
  }
  listen("mouseup", ({ target }) => {
    const [, kind] = ANSWERS.find(([control]) => target.closest?.(control)) ?? [];
    if (!kind) return;
    const old = new Set(shown(kind).map((each) => each.textContent));
    awaited = { kind, old, page: location.pathname };
    watcher.observe(document.body, { childList: true, subtree: true });
  });
})();
