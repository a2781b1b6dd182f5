// A card that is filled again and again, and keeps the reader's choice, zoom and hidden series.
// Plotly's own uirevision will not do: it follows series by position, and lets a zoom's end drift.

// A count in a series' name changes with each refresh, as in "fog (1,204)".
const seriesKey = (trace) => trace.name?.replace(/ \([\d,]+\)$/, "");

class LiveCard extends Card {
  ranges = {}; // of each axis that the reader has zoomed
  hiddenSeries = new Set();

  constructor(name) {
    super(name);
    this.follow = make("button", { className: "follow", hidden: true, onclick: () => this.followRun() });
    this.heading.after(this.follow);
    // A redraw would take the chart from under a drag.
    this.plot.addEventListener("pointerdown", () => { this.dragging = true; });
    for (const type of ["pointerup", "pointercancel"]) {
      addEventListener(type, () => {
        if (this.dragging && this.stale) setTimeout(() => this.draw());
        this.dragging = false;
      });
    }
  }

  fill(latest) {
    this.latest = latest;
    const shown = this.view?.figures[this.chosen];
    this.paused = Boolean(shown) && this.wouldLose(shown, latest.figures[this.chosen]);
    super.fill(this.paused ? { ...this.view, figures: { ...latest.figures, [this.chosen]: shown } } : latest);
    this.offerToFollow();
    // It takes its room before it is drawn, so that the page does not move as the reader scrolls.
    if (!this.plot.hidden) this.plot.style.height = `${this.view.figures[this.menu.value].layout.height}px`;
  }

  // Whether the chosen figure, or some of the zoomed frames, have left the frames that the server sends.
  wouldLose(shown, next) {
    if (!next) return true;
    const start = (figure) => figure.layout.xaxis?.range?.[0];
    return start(next) > Math.max(start(shown), this.ranges.xaxis?.[0]);
  }

  offerToFollow() {
    this.follow.hidden = !this.paused && !Object.keys(this.ranges).length;
    this.follow.textContent = this.paused ? "Paused. Show the latest" : "Reset zoom";
  }

  choose() {
    this.chosen = this.menu.value;
    this.ranges = {};
    this.fill(this.latest);
    return this.draw();
  }

  followRun() {
    if (!(this.chosen in this.latest.figures)) this.chosen = undefined;
    this.ranges = {};
    this.fill(this.latest);
    return this.draw();
  }

  figure() {
    const { data, layout, config } = super.figure();
    for (const trace of data.filter((each) => this.hiddenSeries.has(seriesKey(each)))) {
      trace.visible = "legendonly";
      layout.showlegend = true;
    }
    for (const [axis, range] of Object.entries(this.ranges)) {
      layout[axis] = { ...layout[axis], range: [...range], autorange: false };
    }
    return { data, layout: { ...layout, uirevision: undefined }, config: { ...config, doubleClick: false } };
  }

  async draw() {
    this.stale = true;
    if (this.dragging || !(this.inSight || document.body.classList.contains("printing"))) return;
    await super.draw();
    if (this.listening || !this.plot.on) return;
    this.listening = true;
    this.plot.on("plotly_relayout", (change) => this.noteZoom(change));
    this.plot.on("plotly_restyle", () => this.noteHiddenSeries());
    this.plot.on("plotly_doubleclick", () => setTimeout(() => this.followRun()));
  }

  noteZoom(change) {
    for (const key of Object.keys(change)) {
      const axis = key.match(/^([xy]axis\d*)\.range/)?.[1];
      if (!axis) continue;
      this.ranges[axis] = [...this.plot.layout[axis].range];
      this.chosen = this.menu.value;
    }
    this.offerToFollow();
  }

  noteHiddenSeries() {
    for (const trace of this.plot.data.filter(seriesKey)) {
      this.hiddenSeries[trace.visible === "legendonly" ? "add" : "delete"](seriesKey(trace));
    }
  }
}
