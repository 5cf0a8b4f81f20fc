// Gives every chart one quiet menu in place of Plotly's toolbar. It saves the chart, with a caption
// that says what it is about, and offers the tools that the toolbar would have.
(() => {
  if (window.noisyagSaving) return;
  const LOOK = `
    .js-plotly-plot { position: relative; overflow: clip visible !important; }
    .js-plotly-plot .modebar-container { display: none; }
    .chart-menu { position: absolute; right: 0; bottom: -15px; font-size: 14px; }
    .chart-menu summary { list-style: none; cursor: pointer; padding: 2px 10px; line-height: 20px; opacity: 0.45; }
    .chart-menu summary::-webkit-details-marker { display: none; }
    .chart-menu summary:is(:hover, :focus-visible) { opacity: 1; }
    .chart-menu div { position: absolute; right: 0; bottom: 100%; z-index: 1002; padding: 4px 0;
      border: 1px solid #8886; border-radius: 8px; }
    .chart-menu button { display: block; width: 100%; padding: 8px 16px; border: 0; cursor: pointer;
      font: inherit; color: inherit; background: none; text-align: left; white-space: nowrap; }
    .chart-menu button:hover { background: #8883; }`;
  const LINE = 16;

  function background(element) {
    const colour = element && getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? background(element.parentElement) : (colour ?? "white");
  }

  function save(chart, format) {
    const { caption = "", file = "chart" } = chart.layout.meta ?? {};
    const { width, height, _size: size } = chart._fullLayout;
    const lines = caption.match(new RegExp(`\\S.{0,${Math.floor(width / 6.5)}}(?=\\s|$)`, "g")) ?? [];
    const room = LINE * lines.length + 6;
    const note = {
      ...{ text: lines.join("<br>"), align: "left", showarrow: false, font: { size: 11 } },
      ...{ xref: "paper", x: 0, xanchor: "left", xshift: 4 - size.l },
      ...{ yref: "paper", y: 0, yanchor: "top", yshift: -size.b },
    };
    const layout = {
      ...chart.layout,
      paper_bgcolor: background(chart),
      margin: { ...chart.layout.margin, b: size.b + room },
      annotations: [...(chart.layout.annotations ?? []), note],
    };
    const options = { format, width, height: height + room, scale: format === "png" ? 3 : 1 };
    Plotly.downloadImage({ data: chart.data, layout }, { ...options, filename: file });
  }

  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

  function entries(chart) {
    const tools = [...chart.querySelectorAll(".modebar-btn")].map((tool) => {
      const entry = make("button", { textContent: tool.dataset.title, onclick: () => tool.click() });
      entry.dataset.attr = tool.dataset.attr;
      return entry;
    });
    const saves = ["svg", "png"].map((format) =>
      make("button", { textContent: `Save as ${format.toUpperCase()}`, onclick: () => save(chart, format) }),
    );
    return [...tools, ...saves];
  }

  function addMenus() {
    for (const chart of document.querySelectorAll(".js-plotly-plot:not(:has(> .chart-menu))")) {
      const list = make("div");
      const opener = make("summary", { textContent: "•••", title: "Save or zoom", ariaLabel: "Save or zoom" });
      opener.onclick = () => {
        list.style.background = background(chart);
        list.replaceChildren(...entries(chart));
      };
      chart.appendChild(make("details", { className: "chart-menu" })).append(opener, list);
    }
  }

  function closeMenus({ target, key }) {
    if (key && key !== "Escape") return;
    for (const menu of document.querySelectorAll(".chart-menu[open]")) {
      if (key || target !== menu.firstChild) menu.open = false;
    }
  }

  document.head.append(make("style", { textContent: LOOK }));
  for (const type of ["click", "keydown"]) addEventListener(type, closeMenus);
  addMenus(); // Charts may have been drawn before this script arrived.
  window.noisyagSaving = new MutationObserver(addMenus);
  window.noisyagSaving.observe(document.documentElement, { childList: true, subtree: true });
})();
