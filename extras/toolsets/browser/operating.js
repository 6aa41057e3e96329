// What operating.py does to a control from inside the page. It calls each function by name.

// The innermost visible elements that read as the text.
function showing(text) {
  const reads = (node) => builtIn(node).checkVisibility() && builtIn(node).innerText?.trim().replace(/\s+/g, " ") == text;
  const inside = (node) => [...builtIn(node).querySelectorAll("body *")];
  return inside(document).filter((node) => reads(node) && !inside(node).some(reads));
}

// The options of a list that can be chosen, each with its text and its value.
function options(select) {
  return [...select.querySelectorAll("option:enabled")].map((option) => [option.index, option.text, option.value]);
}

function isDisabled(node) {
  const control = builtIn(builtIn(node).control ?? node);
  return control.matches(":disabled,[aria-disabled=true]") || !!control.closest("button:disabled");
}

function leaveField() {
  document.activeElement?.blur();
}

function isWritable(field) {
  if (field.readOnly) field.focus();  // against autofill, some fields are read-only until then
  return builtIn(field).matches(":read-write,input[type=range],input[type=color]");
}

// What an input would hold if it were given the text. A copy is asked, so that the page notices nothing.
function wouldHold(input, text) {
  const copy = input.cloneNode();
  copy.value = text;
  return copy.value;
}

function holds(field) {
  return field.isContentEditable ? field.innerText : field.value;
}

// Whether the field has the focus now. Its content is selected, so that the first key replaces it.
function enter(field) {
  field.focus();
  if (field.isContentEditable) getSelection().selectAllChildren(field);
  else field.select();
  return !!field.closest(":focus:read-write") || field.matches(":focus");
}

function insert(text) {
  document.execCommand("insertText", false, text);
}

function assign(input, text) {
  // React wraps the element's own `value`, and ignores the events after a change made through that.
  Reflect.set(HTMLInputElement.prototype, "value", text, input);
  for (const name of ["input", "change"]) input.dispatchEvent(new Event(name, { bubbles: true }));
}

// Leaving a field fires its `change`. The page is not told of the leaving, which would close a list of suggestions.
function commit(field) {
  if (field.isContentEditable || !field.matches(":focus")) return;
  const events = ["blur", "focusout", "focus", "focusin"];
  const hush = (event) => event.composedPath()[0] == field && event.stopImmediatePropagation();
  for (const name of events) addEventListener(name, hush, true);
  field.blur();
  field.focus();
  for (const name of events) removeEventListener(name, hush, true);
}

function isReachable(node) {
  const element = builtIn(node), root = element.getRootNode();
  // What a slot shows belongs to the shadow root's host.
  const isOwn = (hit) => element.contains(hit) || (!!element.querySelector("slot") && root.host?.contains(hit));
  const isOnTop = (box) => isOwn(root.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
  if ([...element.getClientRects()].some(isOnTop)) return true;
  // The driver scrolls only as far as the window's edge, which is where fixed bars are.
  element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
  return [...element.getClientRects()].some(isOnTop);
}

// Scrolls a control into reach, and tells what it shows through: "itself", a "slot" or a "label".
function approach(node) {
  const control = builtIn(node);
  if (isReachable(node)) return control.querySelector("slot") ? "slot" : "itself";
  const isTick = control.matches("input[type=checkbox],input[type=radio]");
  return isTick && [...control.labels].some(isReachable) ? "label" : "itself";
}

function tick(input) {
  input.click();
}

const REJECTED = Symbol.for("rejected fields");

function watchForm(control) {
  const events = (window[REJECTED] = []);
  for (const name of ["click", "keydown", "submit", "invalid"]) {
    control.getRootNode().addEventListener(name, (event) => events.push({ event, field: event.target }), true);
  }
}

function submits(control) {
  const button = builtIn(control).closest("button,input");
  return !!button?.form && ["submit", "image"].includes(button.type);
}

// The fields that have stopped a form since `watchForm`, each with the browser's reason.
function rejected() {
  const events = window[REJECTED] ?? [];
  delete window[REJECTED];
  // The page's own `checkValidity()` fires `invalid` too, in a handler that has taken the submission over.
  if (events.some(({ event }) => event.type == "submit" || (event.type != "invalid" && event.defaultPrevented))) return [];
  const fields = [...new Set(events.filter(({ event }) => event.type == "invalid").map(({ field }) => field))];
  const name = (field) => field.ariaLabel || field.labels[0]?.innerText.trim() || field.name || field.id || field.type;
  return fields.map((field) => `${name(field)}: ${field.validationMessage}`);
}
