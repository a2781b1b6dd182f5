// Follows the dashboard's server. It runs after page.js.

function follow() {
  const state = (text) => Object.assign(byId("state"), { textContent: text, hidden: false });
  const events = new EventSource("events");
  let newest = null;
  let drawing = false;
  state("Waiting for the first frame…");
  // Only the newest content is drawn, and none in a hidden tab: the browser may share the gateway's cores.
  async function catchUp() {
    if (drawing) return;
    drawing = true;
    while (newest && !document.hidden) {
      const content = JSON.parse(newest);
      newest = null;
      await show(content, LiveCard);
    }
    drawing = false;
  }
  document.addEventListener("visibilitychange", catchUp);
  events.onmessage = ({ data }) => {
    state("● Live");
    newest = data;
    catchUp();
  };
  const stop = (text) => () => {
    events.close();
    state(text);
  };
  events.addEventListener("ended", stop("The run is over. For a page to keep, use edgerig report."));
  events.onerror = stop("The dashboard has stopped, so these figures no longer change.");
}

follow();
