// What each button and field does. This follows screen.js and completion.js, in the same scope.
const SETTLE_MS = 400; // a button is disabled for this long once it has something new to decide
const LARGEST_IMAGE = 20e6; // bytes
const KEPT = ["line", "focus", "name"]; // the fields that outlast a reload; never the token
const ENTER = { line: "send", reason: "refuse", focus: "run-audit", name: "preview" }; // the button that Enter presses
const ALLOWING = ["allow", "save-rule"]; // while the question is scrolled out of view, these only bring it back
// The region that shows what each button decides.
const DECIDES = {
  allow: "question", "save-rule": "question", refuse: "question",
  undo: "changes", redo: "undone", apply: "audit", discard: "audit", push: "publish",
};

const field = (id) => document.querySelector(`#${id} :is(textarea, input)`);
const numberIn = (name) => Number(region(name).querySelector("[data-number]")?.dataset.number ?? 0);

function fill(id, text) {
  field(id).value = text;
  field(id).dispatchEvent(new Event("input", { bubbles: true }));
}

// Text that comes back goes before whatever has been typed since.
const giveBack = (text) => text && fill("line", [text, field("line").value].filter(Boolean).join("\n"));

// One after the other, so that a pasted image arrives before its message.
let queue = Promise.resolve();

function inTurn(action) {
  queue = queue.then(action).catch((error) => { region("problem").textContent = error.message; }).then(lookSoon);
}

function send() {
  const line = field("line").value;
  if (!line.trim()) return;
  fill("line", ""); // at once, or the reply would wipe the keys that were pressed meanwhile
  inTurn(() => post("send", [0, line]).then(giveBack, (error) => {
    giveBack(line);
    throw error;
  }));
}

const call = (route, ...values) => inTurn(() => post(route, values));

// Words in the reason's field go to the model only with a refusal, so they move to the message box.
function allow(route, number) {
  giveBack(field("reason").value);
  call(route, number);
}

const BUTTONS = {
  send,
  stop: () => call("stop", 0),
  allow: (number) => allow("allow", number),
  "save-rule": (number) => allow("save_rule", number),
  refuse: (number) => call("refuse_because", number, field("reason").value),
  undo: (number) => call("undo", number),
  redo: (number) => call("redo", number),
  "run-audit": () => call("audit", 0, field("focus").value),
  apply: (number) => call("apply", number),
  discard: (number) => call("discard", number),
  preview: () => call("preview", 0, field("name").value),
  push(number) {
    const [name, token] = [field("name").value, field("token").value];
    inTurn(() => post("rename", [0, name]).then(() => post("push", [number, token])));
  },
  new: () => call("open", 0, ""),
};

// Only what has been on show for a moment can be decided.
const offers = new Map(); // by region: the number that it shows, and since when

function updateButtons() {
  for (const [id, name] of Object.entries(DECIDES)) {
    const number = numberIn(name);
    if (offers.get(name)?.number !== number) {
      offers.set(name, { number, since: Date.now() });
      setTimeout(updateButtons, SETTLE_MS + 10);
      if (name === "question" && field("reason")) fill("reason", "");
    }
    const button = document.getElementById(id);
    if (button) button.disabled = !number || Date.now() - offers.get(name).since < SETTLE_MS;
  }
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (!button || !(button.dataset.route || button.id in BUTTONS)) return;
  if (event.detail > 1) return; // the second half of a double click would decide the next thing, unread
  region("problem").textContent = "";
  const { route, item, value } = button.dataset;
  if (route) return call(route, Number(item), value);
  if (button.id in DECIDES) button.blur(); // or one more Enter would press it again
  if (ALLOWING.includes(button.id) && !isQuestionInView()) return scroll(true);
  BUTTONS[button.id](button.id in DECIDES ? numberIn(DECIDES[button.id]) : 0);
});

// Returns whether the key is dealt with. A key that is held down presses no button.
function press({ key, target, repeat }) {
  const id = Object.keys(ENTER).find((each) => target === field(each));
  if (id === "line" && pressInCompletions(key)) return true;
  if (id === "line" && key === "Escape" && !repeat) BUTTONS.stop();
  if (key !== "Enter") return false;
  if (id && !repeat) document.getElementById(ENTER[id]).click();
  return Boolean(id) || repeat;
}

document.addEventListener("keydown", (event) => {
  if (event.shiftKey || event.isComposing || !press(event)) return;
  event.preventDefault();
  event.stopPropagation();
}, true);

document.addEventListener("input", (event) => {
  const id = KEPT.find((each) => event.target === field(each));
  if (id) stored.set(`field ${id}`, event.target.value);
  if (id === "name" && numberIn("publish")) call("rename", 0, event.target.value);
});

const encoded = (file) => new Promise((resolve, reject) => {
  const reader = new FileReader();
  reader.onload = () => resolve(reader.result.slice(reader.result.indexOf(",") + 1));
  reader.onerror = () => reject(reader.error);
  reader.readAsDataURL(file);
});

function attach(event, files) {
  if (!files.length) return;
  event.preventDefault();
  region("problem").textContent = "";
  for (const file of files) {
    inTurn(async () => {
      if (file.size > LARGEST_IMAGE) throw new Error(`${file.name} is over ${LARGEST_IMAGE / 1e6} MB.`);
      await post("attach", [0, file.name, await encoded(file)]);
    });
  }
}

// A spreadsheet copies its cells as text and as a picture, and then the text is meant.
document.addEventListener("paste", (event) => {
  const { files, types } = event.clipboardData;
  if (!types.includes("text/plain") || !types.includes("text/html")) attach(event, [...files]);
});
document.addEventListener("drop", (event) => attach(event, [...event.dataTransfer.files]));
document.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());

const restored = new WeakSet();

function prepare() {
  placeRegions();
  updateButtons();
  for (const id of KEPT.filter((each) => field(each) && !restored.has(field(each)))) {
    restored.add(field(id));
    if (stored.get(`field ${id}`)) fill(id, stored.get(`field ${id}`));
  }
}

function takeDraft({ draft: [number, text] }) {
  if (!number || !field("line") || stored.get(`draft ${location.pathname} ${number}`)) return;
  stored.set(`draft ${location.pathname} ${number}`, "taken");
  giveBack(text);
}

new MutationObserver(prepare).observe(document.body, { childList: true, subtree: true });
prepare();
watch((view) => {
  updateButtons();
  takeDraft(view);
  if (field("line")) field("line").placeholder = view.steerable ? "Type to steer; Esc stops" : "A task, or /help";
});
