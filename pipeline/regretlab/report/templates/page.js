"use strict";
// Shows, hides and sorts what the page already holds. It computes no figure.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const readout = document.getElementById("readout");

// The explorer

const choices = document.getElementById("choices");
if (choices) {
  const view = document.getElementById("view");
  const wholeLog = view.cloneNode(true);
  choices.hidden = !choices.elements.length;
  choices.addEventListener("change", ({ target }) => {
    if (target.name !== "policy") {
      const [segment, period] = ["segment", "period"].map(
        (name) => choices.elements[name]?.selectedIndex ?? 0,
      );
      const source = document.getElementById(`view-${segment}-${period}`)?.content ?? wholeLog;
      view.replaceChildren(...source.cloneNode(true).childNodes);
      makeSortable(view);
    }
    const unwanted = all("input:not(:checked)", choices).map((box) => box.value);
    for (const part of all("[data-policies]", view)) {
      const policies = part.dataset.policies.split(" ");
      part.classList.toggle("unchosen", policies.some((one) => unwanted.includes(one)));
    }
  });
}

// A browser does not follow the link `latest`, so from there the other runs lie elsewhere.

if (location.pathname.split("/").at(-2) === "latest") {
  for (const link of all("a.run")) link.href = link.getAttribute("href").replace("../", "../runs/");
}

// Sorting

function makeSortable(within) {
  for (const heading of all("table:has(tbody tr + tr) thead th", within)) {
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

makeSortable(document);

// Exact values, under the pointer or from the arrow keys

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

document.addEventListener("pointermove", ({ target }) => read(target.closest("[data-exact]")));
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
