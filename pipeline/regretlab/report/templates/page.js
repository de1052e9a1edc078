"use strict";
// Shows, hides, scales and sorts what the page already holds. It computes no figure.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const readout = document.getElementById("readout");

// The explorer

const choices = document.getElementById("choices");
if (choices) {
  const view = document.getElementById("view");
  const wholeLog = view.cloneNode(true);
  const [boxes, menus] = [all("input", choices), all("select", choices)];

  const showView = () => {
    const [segment, period] = ["segment", "period"].map(
      (name) => choices.elements[name]?.selectedIndex ?? 0,
    );
    const source = document.getElementById(`view-${segment}-${period}`)?.content ?? wholeLog;
    const opened = all("details[open]", view).map((one) => one.className);
    view.replaceChildren(...source.cloneNode(true).childNodes);
    for (const one of all("details", view)) one.open = opened.includes(one.className);
    return view;
  };

  const showPolicies = () => {
    const unwanted = boxes.filter((box) => !box.checked).map((box) => box.value);
    for (const part of all("[data-policies]", view)) {
      const policies = part.dataset.policies.split(" ");
      part.classList.toggle("unchosen", policies.some((one) => unwanted.includes(one)));
    }
    view.hidden = boxes.length > 0 && unwanted.length === boxes.length;
    document.getElementById("none-chosen").hidden = !view.hidden;
    all("figure svg", view).forEach(rescale);
  };

  // Some viewers allow a page no storage, and the choices then last until it is closed.
  const stored = (use) => {
    try {
      return use(sessionStorage);
    } catch {
      return null;
    }
  };

  choices.hidden = !choices.elements.length;
  choices.addEventListener("change", ({ target }) => {
    if (target.name !== "policy") enhance(showView());
    showPolicies();
    const state = [boxes.map((box) => box.checked), menus.map((menu) => menu.selectedIndex)];
    stored((storage) => storage.setItem(choices.dataset.run, JSON.stringify(state)));
  });

  const earlier = stored((storage) => JSON.parse(storage.getItem(choices.dataset.run)));
  if (earlier) {
    boxes.forEach((box, place) => (box.checked = earlier[0][place]));
    menus.forEach((menu, place) => (menu.selectedIndex = earlier[1][place]));
    showView();
    showPolicies();
  }
}

// Fits a chart to the lines that are shown. Its rules stay where they are, and get other values.
function rescale(chart) {
  const ticks = all(".axis.left text", chart);
  for (const tick of ticks) tick.dataset.drawn ??= tick.textContent.replaceAll(",", "");
  const drawn = ticks.map((tick) => Number(tick.dataset.drawn));
  const [low, high] = [Math.min(...drawn), Math.max(...drawn)];
  const [bottom, top] = [low, high].map((end) => ticks[drawn.indexOf(end)].y.baseVal[0].value);
  const entries = all("rect", chart).flatMap((band) => band.dataset.values.split(" "));
  const lines = all("g[data-policies]:not(.unchosen)", chart).map((line) => {
    const own = entries.filter((entry) => entry.startsWith(`${line.dataset.policies}:`));
    return [line, own.map((entry) => Number(entry.split(":")[1]))];
  });
  const shares = lines.flatMap(([, values]) => values).map((one) => one / (one < 0 ? low : high));
  const filled = Math.min(1, Math.max(0, ...shares.filter(Number.isFinite))) || 1;
  const step = (high - low) / (ticks.length - 1);
  const power = 10 ** Math.floor(Math.log10(step * filled));
  const round = [1, 2, 2.5, 5, 10].find((digit) => digit * power >= step * filled) * power;
  const zoom = chart.querySelector(".unchosen") ? Math.max(1, step / round) : 1;
  ticks.forEach((tick, place) => {
    tick.textContent = (drawn[place] / zoom).toLocaleString("en", { maximumSignificantDigits: 6 });
  });
  for (const [line, values] of lines) {
    const height = () => bottom + ((values.shift() * zoom - low) * (top - bottom)) / (high - low);
    for (const path of line.children) {
      const moved = (_, x) => `${x} ${height().toFixed(1)}`;
      path.setAttribute("d", path.getAttribute("d").replace(/([ML] [\d.]+) -?[\d.]+/g, moved));
    }
  }
}

// A browser does not follow the link `latest`, so from there the other runs lie elsewhere.

if (location.pathname.split("/").at(-2) === "latest") {
  for (const link of all("a.run")) link.href = link.getAttribute("href").replace("../", "../runs/");
}

// Sorting and scrolling

const widths = new ResizeObserver((changes) => {
  for (const { target } of changes) {
    target.classList.toggle("too-wide", target.scrollWidth > target.clientWidth + 1);
  }
});

function enhance(within) {
  for (const frame of all(".scrolls", within)) widths.observe(frame);
  for (const heading of all("table:has(tbody tr + tr + tr) thead th", within)) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    button.addEventListener("click", () => sortBy(heading));
    heading.append(button);
  }
}

function sortBy(heading) {
  const table = heading.closest("table");
  const isNumber = heading.classList.contains("n");
  const descending = heading.ariaSort ? heading.ariaSort === "ascending" : isNumber;
  const cell = (row) => row.cells[heading.cellIndex];
  const order = isNumber
    ? (a, b) => cell(a).dataset.exact - cell(b).dataset.exact
    : (a, b) => cell(a).textContent.localeCompare(cell(b).textContent, "en", { numeric: true });
  const rows = [...table.tBodies[0].rows];
  const blank = rows.filter((row) => isNumber && !cell(row).dataset.exact);
  const filled = rows.filter((row) => !blank.includes(row));
  filled.sort((a, b) => (descending ? order(b, a) : order(a, b)));
  table.tBodies[0].append(...filled, ...blank);
  for (const other of all("thead th", table)) other.ariaSort = null;
  heading.ariaSort = descending ? "descending" : "ascending";
}

enhance(document);

// Exact values, under the pointer, at a tap or from the arrow keys

function describe(point) {
  if (point.matches("td")) {
    const heading = point.closest("table").rows[0].cells[point.cellIndex].textContent;
    const row = point.parentElement.cells[0].firstChild.textContent;
    return [row, `${heading}: ${point.dataset.exact}`];
  }
  const legend = point.closest(".charts").querySelector(".legend");
  const lines = (point.dataset.values || "").split(" ").flatMap((entry) => {
    const [policy, value] = entry.split(":");
    const name = legend.querySelector(`[data-policies="${policy}"]:not(.unchosen) bdi`);
    return name ? [`${name.textContent}: ${value}`] : value && !legend.children.length ? [value] : [];
  });
  return [point.dataset.exact, ...lines];
}

function read(point) {
  document.querySelector(".read")?.classList.remove("read");
  readout.hidden = !point;
  if (!point) return;
  point.classList.add("read");
  readout.textContent = describe(point).join("\n");
  const box = point.getBoundingClientRect();
  const furthest = document.documentElement.clientWidth - readout.offsetWidth - 4;
  readout.style.left = `${scrollX + Math.max(4, Math.min(box.left, furthest))}px`;
  readout.style.top = `${scrollY + box.bottom + 4}px`;
}

// A tap moves no pointer, but it ends in a click.
for (const event of ["pointermove", "click"]) {
  document.addEventListener(event, ({ target }) => read(target.closest("[data-exact]")));
}
document.addEventListener("focusout", () => read(null));
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") read(null);
  const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
  if (!step || !event.target.matches("[role=group]")) return;
  let points = all("[data-exact]", event.target).filter((one) => !one.closest(".unchosen"));
  const current = points.find((one) => one.classList.contains("read"));
  if (current && ["ArrowUp", "ArrowDown"].includes(event.key)) {
    points = points.filter((one) => one.cellIndex === current.cellIndex);
  }
  const next = current ? points[points.indexOf(current) + step] : points[0];
  if (!next) return; // past either end, the key scrolls the page as usual
  event.preventDefault();
  next.scrollIntoView({ block: "nearest", inline: "nearest" });
  read(next);
});

// The theme, and printing

const theme = document.getElementById("theme");
theme.hidden = false;
theme.addEventListener("click", () => document.documentElement.classList.toggle("other-theme"));

let closed = [];
addEventListener("beforeprint", () => {
  closed = all("details:not([open])");
  for (const one of closed) one.open = true;
});
addEventListener("afterprint", () => closed.forEach((one) => (one.open = false)));
