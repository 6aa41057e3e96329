// Give this browser tab a name, and keep the page's regions as the server draws them.
(() => {
  const KEY = `tether ${location.pathname}`;
  const BUSY_MS = 150, IDLE_MS = 1000, EAGER_MS = 1500;
  const NEAR = 60; // pixels from the end within which the conversation follows what arrives
  let version = 0, eagerUntil = 0, wake = () => {};

  // The lock is held until the page goes away. A reload has let go of it; a duplicated tab's original has not.
  const hold = (name) => new Promise((resolve) => {
    navigator.locks
      .request(name, { signal: AbortSignal.timeout(3000) }, () => new Promise(() => resolve(true)))
      .catch(() => resolve(false));
  });

  const named = (async () => {
    let name = sessionStorage.getItem(KEY);
    if (!name || !(await hold(name))) {
      name = crypto.randomUUID();
      sessionStorage.setItem(KEY, name);
      await hold(name);
    }
    return name;
  })();

  // The arguments of a control's request: the tab, the number of what the region `about` shows, and the fields.
  async function request(about, fields) {
    const offer = about && document.querySelector(`#${about} [data-number]`);
    const number = offer ? Number(offer.dataset.number) : 0;
    eagerUntil = Date.now() + EAGER_MS;
    wake();
    return [await named, number, ...fields];
  }

  // Gradio makes a panel when it is first opened, so each region is kept here and moved in once it has a place.
  const regions = new Map(), shown = new Map();

  function element(known, id, parent) {
    if (!known.has(id)) {
      known.set(id, Object.assign(document.createElement("div"), { id }));
      parent?.append(known.get(id));
    }
    return known.get(id);
  }

  function attach() {
    for (const place of document.querySelectorAll("[data-region]:empty")) {
      place.append(element(regions, place.dataset.region));
      if (place.closest(".follows")) scroll(true);
    }
  }

  // Keep to the end of the conversation, but show a long question from its start.
  function scroll(toQuestion) {
    const list = document.querySelector(".follows");
    const question = toQuestion && document.querySelector("#question .question");
    if (list) list.scrollTop = question ? question.offsetTop - 8 : list.scrollHeight;
  }

  function draw(pieces) {
    const list = document.querySelector(".follows");
    const following = !list || list.scrollHeight - list.scrollTop - list.clientHeight < NEAR;
    for (const [region, name, html] of pieces) element(shown, name, element(regions, region)).innerHTML = html;
    const turned = pieces.some(([region]) => region === "question");
    const spoke = pieces.some(([, name]) => shown.get(name).querySelector(".said"));
    if (following || turned || spoke) scroll(turned);
    document.title = regions.get("question")?.textContent ? "Waiting for you · Tether" : "Tether";
  }

  async function look() {
    const response = await fetch("gradio_api/run/look", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ data: [await named, version] }),
    });
    if (!response.ok) throw new Error(response.statusText);
    const [view] = (await response.json()).data;
    if (view.pieces.length) draw(view.pieces);
    version = view.version;
    return view.busy;
  }

  // Short requests, not a stream: a browser allows a host six connections, however many tabs there are.
  async function watch() {
    for (;;) {
      let busy = false, trouble = "";
      try {
        busy = await look();
      } catch {
        trouble = "Tether does not answer. If it has ended, start it again with --resume and open the new address.";
      }
      element(regions, "link").textContent = trouble;
      await new Promise((resolve) => {
        wake = resolve;
        setTimeout(resolve, busy || Date.now() < eagerUntil ? BUSY_MS : IDLE_MS);
      });
    }
  }

  // The second half of a double click must not allow the next question, unread, or undo one more task.
  document.addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest("#allow, #refuse, #undo, #redo")) event.stopPropagation();
  }, true);

  window.tether = { request };
  new MutationObserver(attach).observe(document.body, { childList: true, subtree: true });
  attach();
  watch();
})();
