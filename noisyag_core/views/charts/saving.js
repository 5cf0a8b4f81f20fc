// Gives every chart a button for SVG and one for PNG. Plotly's own button makes the file.
(() => {
  if (window.noisyagSaving) return;
  const LOOK = "font:inherit;color:inherit;background:none;border:0;padding:2px 4px;cursor:pointer";

  function save(chart, format) {
    const usual = chart._context.toImageButtonOptions;
    const scale = format === "png" ? 3 : 1;
    chart._context.toImageButtonOptions = { filename: "chart", ...usual, format, scale };
    chart.querySelector('.modebar-btn[data-title^="Download plot"]').click();
    chart._context.toImageButtonOptions = usual;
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

  window.noisyagSaving = new MutationObserver(addButtons);
  window.noisyagSaving.observe(document.documentElement, { childList: true, subtree: true });
})();
