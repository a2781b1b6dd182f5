// Follows the dashboard's server. A stream brings the status line, and the charts are fetched apart
// from it, when the last ones are drawn and the tab is in view: the browser may share the gateway's cores.

const SILENT_MS = 5000; // with no status line, after which the page no longer claims to be live
const RETRY_MS = 1000;
const ENDED = ["finished", "interrupted", "broken"];

const seconds = (sinceMs) => `${Math.round((Date.now() - sinceMs) / 1000).toLocaleString("en-US")} s`;

// When a view comes or goes the cards are laid out anew, and the browser would lose the reader's place.
function showInPlace(content) {
  const top = (card) => card.element.getBoundingClientRect().top;
  const read = scrollY > 0 && [...cards.values()].find((card) => top(card) > 0 && top(card) < innerHeight);
  const before = read && top(read);
  const drawn = show(content, LiveCard);
  if (read && read.element.isConnected) scrollBy(0, top(read) - before);
  return drawn;
}

class Dashboard {
  status = { phase: "waiting", text: "Waiting for the first frame…", alerts: [], frames: 0 };
  heardMs = Date.now();
  frames = 0; // of the run, in the newest content that has come
  waiting = null; // content that is not drawn yet
  drawn = null;

  constructor() {
    this.parts = Object.fromEntries(["run", "alerts", "age"].map((name) => [name, make("span", { id: `state-${name}` })]));
    this.parts.run.ariaLive = this.parts.age.ariaLive = "off"; // they change every second
    this.line = Object.assign(byId("state"), { hidden: false, ariaAtomic: "false" });
    this.line.append(...Object.values(this.parts));
    document.body.prepend(this.line);
    document.addEventListener("visibilitychange", () => this.catchUp());
    setInterval(() => this.showStatus(), 500);
    this.connect();
    this.showStatus();
  }

  connect() {
    this.requests = new AbortController();
    this.events = new EventSource("events");
    this.events.onmessage = ({ data }) => this.takeStatus(JSON.parse(data));
    this.events.onerror = () => this.disconnect();
    this.events.addEventListener("last", ({ data }) => {
      this.disconnect();
      this.takeContent(JSON.parse(data));
      this.catchUp();
    });
  }

  // A gateway that failed or was killed can be resumed, so the page keeps trying then too.
  disconnect() {
    this.events.close();
    this.requests.abort();
    this.events = null;
    if (!["finished", "interrupted"].includes(this.status.phase)) setTimeout(() => this.connect(), RETRY_MS);
    this.showStatus();
  }

  takeStatus(status) {
    this.run ??= status.run;
    if (status.run && status.run !== this.run) return location.reload(); // another run has the port
    this.status = status;
    this.heardMs = Date.now();
    this.lost = false;
    this.showStatus();
    this.catchUp();
  }

  takeContent({ frames, age_s, content }) {
    if (!content || frames < this.frames) return;
    this.frames = frames;
    this.waiting = { frames, content, writtenMs: Date.now() - 1000 * age_s };
  }

  async fetchContent() {
    try {
      const reply = await fetch(`content?frames=${this.frames}`, { signal: this.requests.signal });
      if (reply.status === 200) this.takeContent(await reply.json());
    } catch {
      // The status line tells of a lost connection, and its next message asks again.
    }
  }

  async catchUp() {
    if (this.busy || document.hidden) return;
    this.busy = true;
    try {
      if (this.events && this.status.frames > this.frames) await this.fetchContent();
      while (this.waiting) {
        [this.drawn, this.waiting] = [this.waiting, null];
        this.showStatus();
        await showInPlace(this.drawn.content);
      }
    } finally {
      this.busy = false;
    }
  }

  showStatus() {
    let { phase, text, alerts } = this.status;
    const ended = ENDED.includes(phase);
    this.lost ||= !this.events || Date.now() - this.heardMs > SILENT_MS;
    if (this.lost && !ended) {
      [phase, text, alerts] = ["lost", `No connection for ${seconds(this.heardMs)}. Trying again…`, []];
    }
    const allUp = phase === "live" ? "Every device and worker is up." : "";
    const texts = { run: text, alerts: alerts.join(" ") || allUp, age: this.age(ended) };
    for (const [name, part] of Object.entries(this.parts)) {
      const words = texts[name].replace(/(\d) s\b/g, "$1\u00a0s"); // a unit stays with its number
      if (part.textContent !== words) part.textContent = words;
    }
    this.parts.alerts.classList.toggle("alert", alerts.length > 0);
    this.line.dataset.phase = phase;
  }

  age(ended) {
    if (!this.drawn) return this.status.frames && this.events ? "Drawing the charts…" : "";
    const { frames, writtenMs } = this.drawn;
    if (ended && frames === this.status.frames) return "Figures are final. For a page to keep, use edgerig report.";
    return `Figures are ${seconds(writtenMs)} old, up to frame ${(frames - 1).toLocaleString("en-US")}.`;
  }
}

new Dashboard();
