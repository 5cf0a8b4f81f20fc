// Picks among the views that the file holds, and shows them. Users' text only becomes text nodes.
const ITEMS = JSON.parse(document.getElementById("items").textContent);
const LISTED = 4;
const [STEP, PAUSE] = [700, 150]; // In milliseconds.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const parsed = (script) => JSON.parse(script.textContent);
const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });

// Charts. They are drawn one at a time, the nearest first, so the page answers while it fills.

const stages = new Map();
const waiting = new Set();
let timer;

function drawSoon(stage) {
  waiting.add(stage);
  stage.box.ariaBusy = true;
  schedule();
}

function schedule() {
  clearTimeout(timer);
  timer = setTimeout(drawNext);
}

/** Draw the nearest chart that waits. One that is off the screen first waits for a pause. */
function drawNext(hasPaused = false) {
  const distance = ({ box }) => {
    const { top, bottom } = box.getBoundingClientRect();
    return Math.max(0, top - innerHeight, -bottom);
  };
  const unfolded = [...waiting].filter(({ box }) => !box.closest("[hidden], details:not([open])"));
  const [next] = unfolded.sort((a, b) => distance(a) - distance(b));
  if (!next) return;
  if (distance(next) && !hasPaused) return void (timer = setTimeout(drawNext, PAUSE, true));
  waiting.delete(next);
  schedule();
  next.draw();
  next.box.ariaBusy = null;
}

function theme() {
  const colour = (name) => getComputedStyle(document.body).getPropertyValue(name);
  const axis = { gridcolor: colour("--line"), zerolinecolor: colour("--line"), fixedrange: true };
  return {
    layout: {
      font: { color: colour("--ink"), family: "system-ui, sans-serif", size: innerWidth < 500 ? 10 : 12 },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      xaxis: axis,
      yaxis: axis,
    },
  };
}

const isPaintable = (trace) => trace.type === "scatter" && trace.hoverinfo === "skip";
const isOnAxes = (annotation) => annotation.xref?.startsWith("x");

/** A Plotly chart, under a canvas for the dots that must follow a control at once. */
class Stage {
  constructor(figure) {
    this.box = figure.querySelector(".stage");
    [this.chart, this.canvas] = this.box.children;
    this.dots = [];
    this.afterDrawing = () => {};
    stages.set(figure, this);
    let width = this.box.clientWidth;
    new ResizeObserver(() => {
      if (width !== (width = this.box.clientWidth)) drawSoon(this);
    }).observe(this.box);
  }

  show(figure) {
    this.figure = figure;
    this.box.style.height = `${this.layout().height}px`;
    if (figure.paints) this.paint(figure.data.filter(isPaintable));
    // From one view to the next, a painted chart changes nothing but its dots, counts and legend.
    const legend = String(figure.data.map((trace) => trace.name));
    if (figure.paints && this.chart._fullLayout && legend === this.legend) this.keepForSaving();
    else drawSoon(this);
    this.legend = legend;
  }

  /** The widest of the figure's layouts that fits. */
  layout() {
    const layouts = Object.entries(this.figure.layouts);
    return (layouts.findLast(([width]) => width <= this.box.clientWidth) ?? layouts[0])[1];
  }

  draw() {
    const { data, paints } = this.figure;
    const hollow = (trace) => (paints && isPaintable(trace) ? { ...trace, x: [null], y: [null] } : trace);
    const layout = { ...this.layout(), width: this.box.clientWidth, dragmode: false, template: theme() };
    if (paints) Object.assign(layout, { hovermode: false, annotations: layout.annotations?.filter((each) => !isOnAxes(each)) });
    this.box.style.height = `${layout.height}px`;
    Plotly.react(this.chart, data.map(hollow), structuredClone(layout), { displayModeBar: false });
    if (paints) this.keepForSaving();
    this.paint(this.dots);
    this.afterDrawing();
  }

  /** A saved picture is drawn from the chart's own data, so that must have all that is painted. */
  keepForSaving() {
    const { annotations, meta } = this.layout();
    Object.assign(this.chart, { data: this.figure.data, layout: { ...this.chart.layout, annotations, meta } });
  }

  /** The pixel of a point, on the axes of a trace. */
  pixel({ xaxis = "x", yaxis = "y" }, x, y) {
    const along = (name, value) => {
      const axis = this.chart._fullLayout[name.replace(/^./, "$&axis")];
      return axis._offset + axis.l2p(value);
    };
    return [along(xaxis, x), along(yaxis, y)];
  }

  /** Paint traces of markers or lines, and any counts among them, as Plotly would draw them. */
  paint(traces) {
    this.dots = traces;
    if (!this.chart._fullLayout) return;
    this.canvas.width = this.box.clientWidth * devicePixelRatio;
    this.canvas.height = this.box.clientHeight * devicePixelRatio;
    const pen = this.canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    for (const trace of traces) {
      const { marker, line } = trace;
      const of = (values, index) => (Array.isArray(values) ? values[index] : values);
      pen.globalAlpha = trace.opacity ?? marker?.opacity ?? 1;
      trace.x.forEach((x, index) => {
        if (x === null) return;
        const here = this.pixel(trace, x, trace.y[index]);
        pen.beginPath();
        if (marker) {
          pen.fillStyle = of(marker.color, index);
          pen.arc(...here, of(marker.size, index) / 2, 0, 2 * Math.PI);
          pen.fill();
        } else if (index && trace.x[index - 1] !== null) {
          pen.strokeStyle = line.color;
          pen.moveTo(...this.pixel(trace, trace.x[index - 1], trace.y[index - 1]));
          pen.lineTo(...here);
          pen.stroke();
        }
      });
    }
    const font = `${innerWidth < 500 ? 9.5 : 11}px system-ui, sans-serif`;
    Object.assign(pen, { font, globalAlpha: 1, textAlign: "center", fillStyle: this.chart._fullLayout.font.color });
    for (const { xref, yref, x, y, text } of this.figure.paints ? (this.layout().annotations ?? []).filter(isOnAxes) : []) {
      const [across, down] = this.pixel({ xaxis: xref, yaxis: yref }, x, y);
      text.split("<br>").forEach((words, row) => pen.fillText(words.replace(/<.*?>/g, ""), across, down - 3 + 14 * row));
    }
  }
}

for (const figure of all("figure")) {
  const stage = new Stage(figure);
  const script = figure.querySelector("script");
  if (script) stage.show(parsed(script));
}
const drawAll = () => stages.forEach(drawSoon);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
addEventListener("toggle", schedule, { capture: true });
// Plotly takes every touch for a drag. Kept from it, a swipe scrolls and a tap arrives as a click.
addEventListener("touchstart", (event) => event.stopPropagation(), { capture: true, passive: true });

// Items and views

const isWrong = (item) => ITEMS.true[item] >= 0 && ITEMS.label[item] >= 0 && ITEMS.true[item] !== ITEMS.label[item];

function caption(item) {
  const [real, label] = [ITEMS.true, ITEMS.label].map((codes) => ITEMS.classes[codes[item]]);
  const start = isWrong(item) ? `${ITEMS.isEstimated ? "Probably " : ""}${real}, labelled` : "Labelled";
  return `${label === undefined ? "Not labelled" : `${start} ${label}`} · item ${ITEMS.id[item]}`;
}

/** List the first of some items under a sentence, with a button for more. */
function list(within, items, sentence) {
  const box = within.querySelector(".items");
  const [said, lines, more] = box.children;
  const extend = (count) => {
    for (const item of items.slice(lines.children.length, lines.children.length + count)) {
      lines.appendChild(element("li", ITEMS.text[item])).append(element("small", caption(item)));
    }
    more.hidden = lines.children.length === items.length;
  };
  box.hidden = !sentence;
  said.textContent = sentence;
  lines.replaceChildren();
  extend(LISTED);
  more.onclick = () => extend(4 * LISTED);
}

/** Put a view's sentences in place, and return its items and figures. */
function view(within, index) {
  const template = all("template", within)[index];
  within.querySelector(".view").replaceChildren(template.content.cloneNode(true));
  return parsed(template.nextElementSibling);
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// A click on a mark, or a choice in the list beside it

for (const picker of all(".picker")) {
  const stage = stages.get(picker.querySelector("figure"));
  const choice = picker.querySelector("select");
  const outline = () =>
    all(".cartesianlayer .point", stage.chart).forEach((mark, index) =>
      mark.classList.toggle("picked", index % choice.length === choice.selectedIndex),
    );
  const pick = () => {
    const { items } = view(picker, choice.selectedIndex);
    list(picker, items, items.length ? `${counted(items.length, "item")} to read in this file:` : "");
    picker.querySelector(".panel").scrollTop = 0;
    outline();
  };
  stage.afterDrawing = () => {
    stage.chart.removeAllListeners("plotly_click");
    stage.chart.on("plotly_click", ({ points }) => {
      choice.selectedIndex = points[0].pointIndex;
      pick();
      picker.querySelector(".view > *").scrollIntoView({ block: "nearest" });
    });
    outline();
  };
  choice.onchange = pick;
  pick();
}

// Sliders

for (const player of all(".player")) {
  const sliders = all("input", player);
  const shown = all("figure", player).map((figure) => stages.get(figure));
  const move = () => {
    let index = 0;
    for (const slider of sliders) {
      const stops = JSON.parse(slider.dataset.stops);
      slider.parentElement.querySelector("b").textContent = slider.ariaValueText = stops[slider.value];
      index = index * stops.length + slider.valueAsNumber;
    }
    view(player, index).figures.forEach((figure, place) => shown[place].show(figure));
  };
  player.addEventListener("input", move);
  move();

  const button = player.querySelector(".play");
  if (!button) continue;
  const [step] = sliders;
  let playing = null;
  const pause = () => {
    clearInterval(playing);
    playing = null;
    button.textContent = "Play";
  };
  const advance = () => {
    step.value = step.value === step.max ? 0 : step.valueAsNumber + 1;
    move();
    if (step.value === step.max) pause();
  };
  step.addEventListener("input", pause);
  button.onclick = () => {
    if (playing) return pause();
    playing = setInterval(advance, STEP);
    button.textContent = "Pause";
    advance();
  };
}

// The map's search

for (const search of all(".search")) {
  const stage = stages.get(search.querySelector("figure"));
  const colours = JSON.parse(search.dataset.colours);
  const [box, onlyWrong] = all("input", search);
  const folded = (text) => text.normalize("NFC").toLowerCase().replaceAll("’", "'");
  const texts = ITEMS.text.map(folded);
  const everything = texts.map((_, item) => item);
  const isOnMap = (item) => ITEMS.place[item][0] >= 0;
  let found = everything;

  const dots = (items, size) => ({
    x: items.map((item) => ITEMS.place[item][0]),
    y: items.map((item) => ITEMS.place[item][1]),
    marker: { size, color: items.map((item) => colours[ITEMS.label[item]] ?? "grey") },
  });
  const matches = () => (found === everything ? [] : [dots(found.filter(isOnMap), found.length > 500 ? 4 : 7)]);
  const find = () => {
    const words = folded(box.value).split(/\s+/).filter(Boolean);
    const holdsAll = (item) => words.every((word) => texts[item].includes(word));
    const isFound = (item) => holdsAll(item) || ITEMS.id[item] === box.value.trim();
    const isNarrowed = Boolean(words.length || onlyWrong?.checked);
    found = isNarrowed ? everything.filter((item) => isFound(item) && (!onlyWrong?.checked || isWrong(item))) : everything;
    stage.box.classList.toggle("narrowed", isNarrowed);
    stage.paint(matches());
    const total = counted(texts.length, "text");
    list(search, isNarrowed ? found : [], isNarrowed ? `Found ${found.length.toLocaleString("en")} of ${total}.` : "Search, or click the map to read the texts there.");
  };
  search.addEventListener("input", find);
  find();

  stage.box.addEventListener("click", (event) => {
    if (!event.target.closest("svg")) return;
    const corner = stage.box.getBoundingClientRect();
    const distances = ITEMS.place.map((place) => {
      const [x, y] = stage.pixel({}, ...place);
      return Math.hypot(corner.x + x - event.clientX, corner.y + y - event.clientY);
    });
    const nearest = found.filter(isOnMap).sort((a, b) => distances[a] - distances[b]).slice(0, LISTED);
    stage.paint([...matches(), dots(nearest, 14)]);
    list(search, nearest, "The texts nearest to your click.");
  });
}

// The quiz

for (const form of all(".guess")) {
  const [guess, button] = form.elements;
  const { answer } = form.dataset;
  if (answer) guess.oninput = () => (form.querySelector("b").textContent = `${guess.value}%`);
  form.onsubmit = (event) => {
    event.preventDefault();
    guess.disabled = button.hidden = true;
    if (answer) form.querySelector(".verdict").textContent = `You guessed ${guess.value}%. It is ${answer}%.`;
    form.nextElementSibling.hidden = false;
    schedule();
  };
}
