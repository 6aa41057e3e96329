// Give this browser tab a name, and keep the page's regions as the server draws them.
const BUSY_MS = 150, IDLE_MS = 1000, EAGER_MS = 1500, PATIENCE_MS = 20000;
const NEAR = 60; // pixels from the end within which the conversation follows what arrives
const UNREACHABLE = "Tether does not answer. If it has ended, start it again with --resume and open the new address.";

// What outlasts a reload of this tab.
const stored = {
  get: (key) => sessionStorage.getItem(`tether ${key}`) ?? "",
  set: (key, value) => sessionStorage.setItem(`tether ${key}`, value),
};

// The lock is held until the page goes away. A reload has let go of it; a duplicated tab's original has not.
const hold = (name) => new Promise((resolve) => {
  navigator.locks
    .request(name, { signal: AbortSignal.timeout(3000) }, () => new Promise(() => resolve(true)))
    .catch(() => resolve(false));
});

const tabName = (async () => {
  let name = stored.get("name");
  if (!name || !(await hold(name))) {
    name = crypto.randomUUID();
    stored.set("name", name);
    await hold(name);
  }
  return name;
})();

// Each request stands alone, so nothing has to reconnect after the network was away.
async function post(route, values, options = {}) {
  const response = await fetch(`gradio_api/run/${route}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ data: [await tabName, ...values] }),
    signal: AbortSignal.timeout(PATIENCE_MS),
    ...options,
  }).catch(() => {
    throw new Error("That did not reach Tether. Try again when it answers.");
  });
  const reply = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(reply.error || `Tether answered ${response.status} ${response.statusText}.`);
  return reply.data[0];
}

// Gradio makes a panel when it is first opened, so each region is kept here and moved in once it has a place.
const regions = new Map(), pieces = new Map();

function element(known, id, parent) {
  if (!known.has(id)) {
    known.set(id, Object.assign(document.createElement("div"), { id }));
    parent?.append(known.get(id));
  }
  return known.get(id);
}

const region = (name) => element(regions, name);

function placeRegions() {
  for (const place of document.querySelectorAll("[data-region]:empty")) {
    place.append(region(place.dataset.region));
    if (place.closest(".follows")) resizing.observe(place.closest(".follows"));
  }
}

let following = true; // the reader has not scrolled away from the end of the conversation
const isAtEnd = (list) => list.scrollHeight - list.scrollTop - list.clientHeight < NEAR;
const resizing = new ResizeObserver(() => {
  if (following) scroll(true);
  noteUnread();
});

document.addEventListener("scroll", ({ target }) => {
  if (!target.matches?.(".follows")) return;
  following = isAtEnd(target);
  noteUnread();
}, true);

// Keep to the end of the conversation, but show a long question from its start.
function scroll(toQuestion) {
  const list = document.querySelector(".follows");
  const question = toQuestion && document.querySelector("#question .question");
  if (!list) return;
  list.scrollTop = question ? question.offsetTop - 8 : list.scrollHeight;
  following = isAtEnd(list);
}

function isQuestionInView() {
  const list = document.querySelector(".follows"), question = document.querySelector("#question .question");
  return question.offsetTop + NEAR < list.scrollTop + list.clientHeight;
}

// What a command does last matters as much as what it does first.
function noteUnread() {
  const list = document.querySelector(".follows"), lines = [...document.querySelectorAll("#question .line")];
  const bottom = list?.getBoundingClientRect().bottom;
  const unread = lines.filter((line) => line.getBoundingClientRect().bottom > bottom).length;
  const text = unread ? `↓ ${unread} more ${unread === 1 ? "line" : "lines"}` : "";
  if (region("unread").textContent !== text) region("unread").textContent = text;
}

// An open fold stays open when its piece is drawn again.
function redraw(piece, html) {
  const label = (fold) => (fold.querySelector("summary .path") ?? fold.querySelector("summary")).textContent;
  const opened = new Set([...piece.querySelectorAll("details[open]")].map(label));
  piece.innerHTML = html;
  for (const fold of piece.querySelectorAll("details")) fold.open ||= opened.has(label(fold));
}

function remove(name) {
  pieces.get(name)?.remove();
  pieces.delete(name);
}

function draw(changed) {
  for (const [place, name, html] of changed) {
    if (html) redraw(element(pieces, name, region(place)), html);
    else remove(name);
  }
  const isNew = (wanted) => changed.some(([place]) => place === wanted);
  const spoke = changed.some(([, name]) => pieces.get(name)?.querySelector(".said"));
  if (following || spoke || isNew("question")) scroll(isNew("question"));
  noteUnread();
  for (const panel of ["audit", "publish"].filter(isNew)) {
    region(panel).querySelector(".messages")?.scrollIntoView({ block: "nearest" });
  }
}

let screen = 0, version = 0, eagerUntil = 0, wake = () => {};

async function look() {
  const view = await post("look", [version]);
  if (view.screen !== screen && version) { // the tab shows another conversation now
    [...pieces.keys()].forEach(remove);
    version = 0;
    return look();
  }
  ({ screen, version } = view);
  if (view.pieces.length) draw(view.pieces);
  return view;
}

function lookSoon() {
  eagerUntil = Date.now() + EAGER_MS;
  wake();
}

function title(view) {
  if (!view) return "Not connected · Tether";
  if (region("question").textContent) return "Waiting for you · Tether";
  return view.busy ? "Working · Tether" : "Tether";
}

// Short requests, not a stream: a browser allows a host six connections, however many tabs there are.
async function watch(afterLook) {
  for (;;) {
    const view = await look().catch(() => null);
    const link = view ? "" : UNREACHABLE;
    if (region("link").textContent !== link) region("link").textContent = link;
    document.title = title(view);
    if (view) afterLook(view);
    await new Promise((resolve) => {
      wake = resolve;
      setTimeout(resolve, view?.busy || Date.now() < eagerUntil ? BUSY_MS : IDLE_MS);
    });
  }
}

// The next tab to open then takes up a task that this one leaves running.
addEventListener("pagehide", () => post("leave", [0], { keepalive: true, signal: null }).catch(() => {}));
