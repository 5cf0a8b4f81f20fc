// Gives every chart a button for SVG and one for PNG. The file carries what the chart is about.
(() => {
  if (window.noisyagSaving) return;
  const LOOK = "font:inherit;color:inherit;background:none;border:0;padding:2px 4px;cursor:pointer";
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

  function addButtons() {
    for (const chart of document.querySelectorAll(".js-plotly-plot:not(:has(> .saving))")) {
      const bar = Object.assign(document.createElement("div"), { className: "saving" });
      bar.style = "position:absolute;right:0;bottom:0;font-size:11px;line-height:1;opacity:0.65";
      for (const format of ["svg", "png"]) {
        const button = bar.appendChild(document.createElement("button"));
        Object.assign(button, { textContent: format.toUpperCase(), style: LOOK });
        button.title = `Download this chart as ${button.textContent}`;
        button.onclick = () => save(chart, format);
      }
      chart.style.position = "relative";
      chart.append(bar);
    }
  }

  addButtons(); // Charts may have been drawn before this script arrived.
  window.noisyagSaving = new MutationObserver(addButtons);
  window.noisyagSaving.observe(document.documentElement, { childList: true, subtree: true });
})();
