// What operating.py does to a control from inside the page. It calls each function by name.

function isDisabled(control) {
  return (control.control ?? control).matches(":disabled") || !!control.closest("button:disabled,[aria-disabled=true]");
}

function isWritable(field) {
  return field.matches(":read-write,input[type=range],input[type=color]");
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
