// What Streamlit leaves undone in the browser. Each function says what a user would miss without it.

const listen = (type, listener) => addEventListener(type, listener, { capture: true });

// Back would take one press for every step of every slider, because Streamlit adds an entry to the
// history for each change to the URL. Here an action adds one at most, and only if it follows a
// link or changes the view.
function keepHistoryShort() {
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
}

// A phone could not scroll past a chart, because Plotly takes every touch for a drag. A chart gets
// the touches only after its zoom or lasso is chosen in its menu, and until a touch elsewhere.
function letSwipesScroll() {
  let armed = null;
  listen("touchstart", (event) => {
    const chart = event.target.closest(".js-plotly-plot");
    if (event.target.closest('.chart-menu [data-attr="dragmode"]')) armed = chart;
    else if (chart !== armed) armed = null;
    if (chart && !armed) event.stopPropagation();
  });
}

// A dot of the map could not be opened, because Streamlit ignores a click while the tool is a lasso.
function letClicksSelect() {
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
}

// A click would seem to do nothing when its answer lies below the screen's edge: a mark's texts, or
// what a button did.
function scrollToAnswers() {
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
}

// The keys that decide a review card would go to a list, which keeps the focus after it closes.
function freeTheKeys() {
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
}

// On a phone the sidebar would go on covering the page that was just chosen in it.
function closeTheSidebar() {
  listen("click", ({ target }) => {
    if (innerWidth < 768 && target.closest('[data-testid="stSidebar"] a')) {
      setTimeout(() => document.querySelector('[data-testid="stSidebarCollapseButton"] button')?.click());
    }
  });
}

if (!window.noisyagMended) { // Streamlit may load this script again, on another page.
  window.noisyagMended = true;
  keepHistoryShort();
  letSwipesScroll();
  letClicksSelect();
  scrollToAnswers();
  freeTheKeys();
  closeTheSidebar();
}

// Tells the server how wide the page is, for `browser.width`.
export default function ({ data, setStateValue }) {
  const page = document.querySelector('[data-testid="stMainBlockContainer"]');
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
  return () => {
    clearTimeout(timer);
    resized.disconnect();
  };
}
