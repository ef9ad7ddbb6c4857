// A chart of the rows that pass the filter, along the columns that the reader chooses.
const COLORS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6f4e9c", "#7f7f7f", "#8c564b", "#222222"];
const PLOT = { left: 80, right: 1250, top: 12, bottom: 340 };
const MOST_DOTS = 5000;
const MOST_TICKS = 14;
const WIDEST_LINEAR_RATIO = 50;
const LONGEST_LABEL = 14;

function shape(name, attributes, text) {
  const chart = element("explorer");
  const made = chart.appendChild(document.createElementNS(chart.namespaceURI, name));
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  if (text !== undefined) made.textContent = text;
  return made;
}

const readable = (number) => number.toLocaleString("en-US", { maximumSignificantDigits: 4 });

function thinned(items, most) {
  const stride = Math.ceil(items.length / most);
  return items.filter((_, position) => position % stride === 0);
}

// A scale gives each cell its share of the axis, from 0 to 1, and has cells to tick.
function scaleOfNames(cells) {
  const places = new Map([...new Set(cells)].map((cell, position) => [cell, position]));
  return {
    share: (cell) => (places.get(cell) + 0.5) / places.size,
    ticks: thinned([...places.keys()], MOST_TICKS),
    label: (cell) => (cell.length > LONGEST_LABEL ? `${cell.slice(0, LONGEST_LABEL - 1)}…` : cell),
  };
}

function scaleOfNumbers(cells) {
  const least = Math.min(...cells);
  const most = Math.max(...cells);
  const isLogarithmic = least > 0 && most > WIDEST_LINEAR_RATIO * least;
  const straight = isLogarithmic ? Math.log10 : Number;
  const low = isLogarithmic ? straight(least) : Math.min(0, least);
  const high = Math.max(straight(most), isLogarithmic ? low : 0);
  const rough = (high - low || 1) / 6;
  const round = [1, 2, 5, 10].map((factor) => factor * 10 ** Math.floor(Math.log10(rough))).find((step) => step >= rough);
  const step = isLogarithmic ? Math.max(1, round) : round;
  const first = Math.floor(low / step);
  const steps = Math.max(1, Math.ceil(high / step) - first);
  const ticks = Array.from({ length: steps + 1 }, (_, tick) => (first + tick) * step);
  return {
    share: (cell) => (straight(Number(cell)) / step - first) / steps,
    ticks: isLogarithmic ? ticks.map((power) => 10 ** power) : ticks,
    label: readable,
    isOrdered: true,
  };
}

function drawAxes(across, up, toX, toY) {
  for (const tick of across.ticks) {
    shape("line", { x1: toX(tick), x2: toX(tick), y1: PLOT.top, y2: PLOT.bottom, stroke: "#e4e4e4" });
    shape("text", { x: toX(tick), y: PLOT.bottom + 17, "text-anchor": "middle" }, across.label(tick));
  }
  for (const tick of up.ticks) {
    shape("line", { x1: PLOT.left, x2: PLOT.right, y1: toY(tick), y2: toY(tick), stroke: "#e4e4e4" });
    shape("text", { x: PLOT.left - 6, y: toY(tick) + 4, "text-anchor": "end" }, up.label(tick));
  }
}

function describe(row) {
  const names = (row[columns.indexOf(headingOf.axes)] ?? "").split(" ").filter(Boolean);
  return names.map((name) => `${name}=${row[columns.indexOf(name)]}`).join(" ");
}

function explore(passing) {
  const [x, y, series] = ["x", "y", "series"].map((id) => columns.indexOf(element(id).value));
  const usable = passing.filter((row) => row[status] === "ok" && row[x] && row[y]);
  const dots = thinned(usable, MOST_DOTS);
  element("explorer").replaceChildren();
  element("legend").replaceChildren(dots.length < usable.length ? `${dots.length} of ${usable.length} rows ` : "");
  if (dots.length === 0) return;

  const [across, up] = [x, y].map((column) => (isNumeric[column] ? scaleOfNumbers : scaleOfNames)(dots.map((row) => row[column])));
  const toX = (cell) => PLOT.left + across.share(cell) * (PLOT.right - PLOT.left);
  const toY = (cell) => PLOT.bottom - up.share(cell) * (PLOT.bottom - PLOT.top);
  drawAxes(across, up, toX, toY);
  const names = [...new Set(dots.map((row) => row[series]))];
  names.forEach((name, position) => {
    const color = COLORS[position % COLORS.length];
    const own = dots.filter((row) => row[series] === name).sort((a, b) => toX(a[x]) - toX(b[x]));
    // A line through several rows at one place would only zigzag.
    if (across.isOrdered && new Set(own.map((row) => row[x])).size === own.length) {
      shape("polyline", { points: own.map((row) => `${toX(row[x])},${toY(row[y])}`).join(" "), fill: "none", stroke: color });
    }
    for (const row of own) {
      const dot = shape("circle", { cx: toX(row[x]), cy: toY(row[y]), r: 3.5, fill: color });
      dot.appendChild(shape("title", {}, `${describe(row)}: ${columns[y]} ${row[y]}`));
    }
    if (series >= 0 && position < 2 * COLORS.length) {
      const entry = element("legend").appendChild(document.createElement("span"));
      entry.textContent = `${columns[series]}=${name}`;
      entry.style.borderColor = color;
    }
  });
}

function offer(id, names, chosen) {
  for (const name of names) element(id).add(new Option(name || "none", name));
  element(id).value = names.includes(chosen) ? chosen : names[0];
  element(id).onchange = () => explore(shown);
}

const offered = columns.filter((_, column) => !isFolded[column]);
offer("x", offered, start.x);
offer("y", offered, start.y);
offer("series", ["", ...offered], start.series);
element("explore").hidden = rows.length < 2;
draw();
explore(shown);
