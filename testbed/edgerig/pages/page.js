// Draws the content that writer.py embeds. Text goes in through textContent alone, so it stays text.
"use strict";

const AXIS = {
  automargin: true, gridcolor: "#eceef1", zeroline: false, showline: true, linecolor: "#566070",
  ticks: "outside", ticklen: 3, title: { standoff: 8 }, exponentformat: "none", separatethousands: true,
};
const TEMPLATE = {
  layout: {
    font: { family: "Helvetica, Arial, sans-serif", size: 12, color: "#1c2430" },
    margin: { l: 10, r: 10, t: 28, b: 10 },
    legend: { orientation: "h", x: 0, y: 1.01, yanchor: "bottom", traceorder: "normal" },
    xaxis: AXIS,
    yaxis: AXIS,
  },
};
const CONFIG = { displayModeBar: false, showSendToCloud: false, showTips: true };
const SVG_WIDTH = 720;
const WIDE_COLUMNS = 8;
const SHORT_TEXT = 14; // letters in a cell that is kept on one line
const LETTER_WIDTH = 6.5; // of a chart's text, in pixels, at most

const byId = (id) => document.getElementById(id);

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children) element.append(child);
  return element;
}

// Text in which no line breaks inside "dev-05", "74 s" or "78.0 ± 3.0 %".
function prose(text) {
  const parts = text.split(/(\b[a-z]{1,12}-\d+\b|\d[\d.,]{0,20}(?: ± [\d.,]+)?(?: %| (?:m?s|m?J|m?W|dBm)\b)|[\d.,]{1,20} ± [\d.,]+)/);
  return parts.map((part, index) => (index % 2 ? make("span", { className: "whole" }, part) : part));
}

// Plotly reads some HTML in labels, links included.
const plain = (text) => make("p", {}, text).innerHTML;

// A fault's bar has its number, and its whole name where there is room.
function nameFaults({ shapes = [], xaxis }, width) {
  for (const bar of shapes.filter((shape) => shape.name && shape.label)) {
    const room = ((bar.x1 - bar.x0) / (xaxis.range[1] - xaxis.range[0])) * (width - 170);
    if (room > LETTER_WIDTH * bar.name.length) bar.label.text = bar.name;
  }
}

// One view. The dashboard fills it again and again, and extends it in dashboard/live_card.js.
class Card {
  constructor(name) {
    this.heading = make("h3");
    this.menu = make("select", { ariaLabel: "What to show", onchange: () => this.choose() });
    this.save = make("button", { title: "Save this chart as SVG", onclick: () => this.download() }, "SVG");
    this.sentences = make("ul", { className: "sentences" });
    this.plot = make("div", { className: "plot" });
    this.rows = make("div", { className: "rows", tabIndex: 0 });
    this.caption = make("p", { className: "caption" });
    const header = make("header", {}, this.heading, this.menu, this.save);
    this.element = make("section", { className: "view", id: name }, header, this.sentences, this.plot, this.rows, this.caption);
    new IntersectionObserver((entries) => {
      this.inSight = entries.at(-1).isIntersecting;
      if (this.inSight && this.stale) this.draw();
    }).observe(this.element);
    // A card's width also changes when a neighbour gets its first data.
    new ResizeObserver(() => {
      if (this.width && !this.plot.hidden && this.width !== this.plot.clientWidth) requestAnimationFrame(() => this.draw());
    }).observe(this.plot);
    new ResizeObserver(() => requestAnimationFrame(() => this.fitTable())).observe(header);
  }

  fill(view) {
    this.view = view;
    this.stale = true;
    const labels = Object.keys(view.figures);
    const columns = view.table ? Object.keys(view.table.columns) : [];
    const sentences = view.sentences ?? [];
    const absent = !labels.length && !view.table && !sentences.length;
    this.sentences.replaceChildren(...sentences.map((text) => make("li", {}, ...prose(text))));
    this.heading.textContent = view.title;
    this.caption.replaceChildren(...prose((absent ? "No data. " : "") + view.caption));
    this.element.classList.toggle("absent", absent);
    this.element.classList.toggle("wide", columns.length >= WIDE_COLUMNS);
    if (labels.join() !== [...this.menu.options].map((option) => option.value).join()) {
      this.menu.replaceChildren(...labels.map((label) => make("option", { value: label }, label)));
      if (labels.includes(this.chosen)) this.menu.value = this.chosen;
    }
    this.menu.hidden = labels.length < 2;
    this.plot.hidden = this.save.hidden = !labels.length;
    this.rows.hidden = !view.table;
    if (view.table) this.tabulate();
  }

  choose() {
    this.chosen = this.menu.value;
    return this.draw();
  }

  // Plotly's data, layout and config for the chosen figure. Plotly writes to them, so they are copies.
  figure() {
    const { data, layout } = structuredClone(this.view.figures[this.menu.value]);
    nameFaults(layout, this.width);
    const touch = matchMedia("(pointer: coarse)").matches; // there a drag must scroll the page
    const kept = { template: TEMPLATE, uirevision: `of ${this.menu.value}`, dragmode: touch ? false : "zoom" };
    return { data, layout: { ...layout, ...kept, width: this.width }, config: CONFIG };
  }

  async draw() {
    this.stale = false;
    if (this.plot.hidden) return;
    this.width = this.plot.clientWidth;
    const figure = this.figure();
    this.plot.style.height = `${figure.layout.height}px`;
    await Plotly.react(this.plot, figure);
  }

  download() {
    const filename = [this.view.name, this.menu.value].join(" ").trim().toLowerCase().replace(/\W+/g, "-");
    const { data, layout } = structuredClone({ data: this.plot.data, layout: this.plot.layout });
    const bars = (layout.shapes ?? []).filter((shape) => shape.name && shape.label);
    for (const bar of bars) bar.label.text = bar.name.split(".")[0];
    const lines = [plain(byId("title").textContent), ...bars.map((bar) => `Fault ${bar.name}`)];
    const choice = this.menu.hidden ? "" : `: ${this.menu.value}`;
    const room = 34 + 16 * lines.length;
    const text = `<b>${plain(this.view.title + choice)}</b>`;
    const subtitle = { text: lines.join("<br>"), font: { size: 12 } };
    const height = layout.height + room;
    layout.title = { text, subtitle, font: { size: 15 }, x: 0.015, y: 1 - 22 / height, yanchor: "auto" };
    layout.margin = { ...layout.margin, t: room + 48 };
    Plotly.downloadImage({ data, layout }, { format: "svg", width: SVG_WIDTH, height, filename });
  }

  tabulate() {
    const columns = Object.entries(this.view.table.columns);
    const className = (index) => (columns[index][1] === null ? "" : "number");
    const headings = columns.map(([heading], index) => {
      const cell = make("th", { className: className(index) }, make("button", { onclick: () => this.sort(index) }, heading));
      if (index === this.sorted) cell.setAttribute("aria-sort", this.sign > 0 ? "ascending" : "descending");
      return cell;
    });
    const formats = columns.map(([, places]) =>
      new Intl.NumberFormat("en-US", { minimumFractionDigits: places ?? 0, maximumFractionDigits: places ?? 0 }));
    const shown = (value, index) => (typeof value === "number" ? formats[index].format(value) : value ?? "–");
    const rows = [...this.view.table.rows];
    if (this.sign) rows.sort((a, b) => this.compare(a[this.sorted], b[this.sorted]));
    const body = make("tbody");
    for (const row of rows) {
      body.append(make("tr", {}, ...row.map((value, index) => {
        const cell = make("td", { className: className(index) }, shown(value, index));
        cell.classList.toggle("short", cell.textContent.length <= SHORT_TEXT);
        cell.dataset.heading = columns[index][0];
        return cell;
      })));
    }
    this.rows.replaceChildren(make("table", {}, make("thead", {}, make("tr", {}, ...headings)), body));
    this.fitTable();
  }

  // A table that is too wide for its card gives each row a block of its own.
  fitTable() {
    const scrolled = this.rows.scrollTop;
    this.rows.classList.remove("stacked");
    this.rows.classList.toggle("stacked", this.rows.scrollWidth > this.rows.clientWidth);
    this.rows.classList.toggle("scrolls", this.rows.scrollHeight > this.rows.clientHeight);
    this.rows.scrollTop = scrolled;
  }

  sort(index) {
    this.sign = index === this.sorted ? -this.sign : 1;
    this.sorted = index;
    this.tabulate();
    this.rows.querySelectorAll("th button")[index].focus();
  }

  compare(a, b) {
    if (a === null || b === null) return (a === null) - (b === null);
    // Text such as "-5.7 ± 2.1" goes by its first number.
    const difference = parseFloat(a) - parseFloat(b);
    return this.sign * (Number.isNaN(difference) ? a.localeCompare(b, "en", { numeric: true }) : difference);
  }
}

const cards = new Map();

function layOut(sections, CardClass) {
  const titles = Object.keys(sections);
  const names = Object.values(sections).flat().map(({ name }) => name);
  if (names.join() === [...cards.keys()].join()) return;
  // On the dashboard a view may come and go, and the others keep their cards.
  const before = new Map(cards);
  cards.clear();
  const anchor = (title) => `on-${title.toLowerCase().replaceAll(" ", "-")}`;
  byId("contents").replaceChildren(...titles.map((title) => make("a", { href: `#${anchor(title)}` }, title)));
  byId("sections").replaceChildren(...titles.flatMap((title) => [
    make("h2", { id: anchor(title) }, title),
    make("div", { className: "views" }, ...sections[title].map(({ name }) => {
      cards.set(name, before.get(name) ?? new CardClass(name));
      return cards.get(name).element;
    })),
  ]));
}

async function show(content, CardClass = Card) {
  document.title = byId("title").textContent = content.title;
  byId("subtitle").replaceChildren(...prose(content.subtitle));
  for (const list of ["labels", "notices"]) {
    byId(list).replaceChildren(...content[list].map((text) => make("li", {}, ...prose(text))));
  }
  byId("tiles").replaceChildren(...content.tiles.map(([name, figure, note]) => make("div", {},
    make("dt", {}, name), make("dd", { className: "figure" }, figure), make("dd", { className: "note" }, ...prose(note)))));
  layOut(content.sections, CardClass);
  for (const view of Object.values(content.sections).flat()) cards.get(view.name).fill(view);
  for (const card of cards.values()) {
    if (!card.stale || (card.width && !card.inSight)) continue; // redrawn when it comes into sight
    await card.draw();
    await new Promise((resume) => setTimeout(resume)); // lets the reader scroll meanwhile
  }
  document.body.dataset.drawn = Number(document.body.dataset.drawn ?? 0) + 1;
}

// The browser waits for nothing before it prints, so the page takes the paper's width at once.
for (const type of ["beforeprint", "afterprint"]) {
  addEventListener(type, () => {
    document.body.classList.toggle("printing", type === "beforeprint");
    for (const card of cards.values()) {
      card.fitTable();
      card.draw();
    }
  });
}

const embedded = JSON.parse(byId("content").textContent);
if (embedded) show(embedded);
