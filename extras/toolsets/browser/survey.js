// The visible part of the page as HTML, and each control with its kind, its name and its state.
const ROLES = [
  "button", "link", "tab", "menuitem", "menuitemcheckbox", "menuitemradio", "checkbox", "radio", "switch",
  "option", "treeitem", "combobox", "textbox", "searchbox",
];
const FIELDS = "input,select,textarea";
const EDITABLE = "[contenteditable]:read-write";
const CONTROLS = `a[href],button,summary,[onclick],${FIELDS},${EDITABLE},${ROLES.map((role) => `[role=${role}]`)}`;
const BUTTONS = { submit: "Submit", image: "Submit", reset: "Reset", button: "" }; // with what each shows by default

const page = builtIn(document);
const inert = page.implementation.createHTMLDocument();
const controls = new Set();
const pointed = new Set(); // what only the cursor shows to be a control, as with React's handlers

const isTick = (control) => ["checkbox", "radio"].includes(control?.type);

function isVisible(node) {
  return builtIn(node).checkVisibility({ visibilityProperty: true }) || getComputedStyle(node).display == "contents";
}

function shownChildren(node) {
  const element = builtIn(node);
  if (getComputedStyle(node).contentVisibility == "hidden") return [];
  if (element.matches("details:not([open])")) return [...element.querySelectorAll(":scope > summary:first-of-type")];
  const slotted = element.assignedNodes?.() ?? [];
  const children = slotted.length ? slotted : [...(element.shadowRoot ?? element).childNodes];
  return children.filter((child) => child instanceof Text || (child instanceof Element && isVisible(child)));
}

// The white space that stands for the way in which CSS sets a node apart from its neighbours.
function gap(node, parent) {
  if (node instanceof Text) return "";
  const style = getComputedStyle(node), around = getComputedStyle(parent);
  if (["inline", "contents", "ruby"].includes(style.display)) {
    const hasMargin = parseFloat(style.marginLeft) > 0 || parseFloat(style.marginRight) > 0;
    return hasMargin || node instanceof HTMLLabelElement ? " " : "";
  }
  const inRow = around.display.endsWith("flex") && around.flexDirection.startsWith("row");
  return inRow || /inline|table-cell/.test(style.display) ? " " : "\n";
}

// The text for an element that Markdown would drop, if it needs one. A field's row tells what its value belongs to.
function standIn(node) {
  const element = builtIn(node);
  if (element.matches("img")) return element.alt.trim() && `[image: ${element.alt.trim()}]`;
  if (element.matches("iframe")) return `[frame: ${`${element.title} ${element.src}`.trim() || "no address"}]`;
  if (!element.matches(`:is(td,th) :is(${FIELDS})`)) return "";
  if (isTick(element)) return element.checked ? "[x]" : "[ ]";
  if (element.matches("select")) return `[${[...element.selectedOptions].map((option) => option.text).join(", ")}]`;
  return showsValue(element) ? `[${element.value}]` : "";
}

function copy(node, inControl = false) {
  if (node instanceof Text) return inert.importNode(node);
  const element = builtIn(node);
  if (element.matches(CONTROLS)) controls.add(node);
  if (isTick(element.control) && !isVisible(element.control)) controls.add(element.control);
  const isControl = element.matches(`${CONTROLS},label`), points = getComputedStyle(node).cursor == "pointer";
  if (points && !inControl && !isControl && !element.querySelector(CONTROLS)) pointed.add(node);
  const text = standIn(node);
  if (text) return new Text(text);
  const made = inert.importNode(node), parts = [];
  const separate = (space) => {
    if (space && !/\s$/.test(parts.length ? builtIn(parts.at(-1)).textContent : "")) parts.push(new Text(space));
  };
  for (const child of shownChildren(node)) {
    const space = gap(child, node);
    separate(space);
    parts.push(copy(child, inControl || isControl || pointed.has(node)));
    separate(space);
  }
  for (const part of parts) builtIn(made).append(part);
  // The conversion to Markdown drops an empty block together with the white space around it.
  return element.matches("div,p") && !made.textContent.trim() ? new Text("\n") : made;
}

// What a node reads as in a name. A field inside a label is no part of the label.
function words(node) {
  if (node instanceof Text) return node.data;
  const element = builtIn(node);
  if (element.matches(FIELDS)) return "";
  const title = element.matches("svg") && element.querySelector("title")?.textContent;
  const inside = (child) => gap(child, node) + words(child) + gap(child, node);
  return element.ariaLabel || element.alt || title || shownChildren(node).map(inside).join("");
}

function nameOf(node) {
  const control = builtIn(node);
  const label = (each) => (isVisible(each) ? words(each) : builtIn(each).textContent);
  const ids = control.getAttribute("aria-labelledby")?.split(/\s+/) ?? [];
  const named = ids.map((id) => builtIn(control.getRootNode()).getElementById(id)).filter(Boolean);
  const isButton = control.localName == "input" && control.type in BUTTONS;
  const candidates = [
    named.map(label).join(" "),
    control.ariaLabel,
    [...(control.labels ?? [])].map(label).find((text) => text.trim()),
    isButton && (control.alt || control.value || BUTTONS[control.type]),
    !control.matches(EDITABLE) && words(node),
    control.placeholder,
    control.title,
    isTick(control) && control.name && `${control.name} ${control.getAttribute("value") ?? ""}`,
    control.name,
    control.id,
  ];
  return candidates.find((text) => typeof text == "string" && text.trim())?.trim() ?? "";
}

function kindOf(control) {
  if (!control.matches(CONTROLS)) return "clickable";
  if (control.matches(FIELDS)) return control.type in BUTTONS ? "button" : control.type;
  if (ROLES.includes(control.role)) return control.role;
  if (control.matches(EDITABLE)) return "textbox";
  return control.localName == "a" ? "link" : control.localName;
}

function stateOf(control) {
  if (control.matches(":disabled,[aria-disabled=true]")) return "disabled";
  if (control.matches("input:checked,[aria-checked=true]")) return "checked";
  if (control.matches("[aria-selected=true]")) return "chosen";
  if (control.matches("select")) {
    // The chosen options come first, because a long list is cut.
    const others = [...control.options].filter((option) => !option.selected).map((option) => option.text);
    return [...[...control.selectedOptions].map((option) => `${option.text} (chosen)`), ...others].join(", ");
  }
  if (control.matches(EDITABLE)) return control.innerText.trim();
  return showsValue(control) ? control.value : "";
}

function showsValue(control) {
  return control.matches(FIELDS) && !isTick(control) && !["button", "password"].includes(kindOf(control));
}

const body = page.body ?? page.documentElement;
const html = isVisible(body) ? copy(body).outerHTML : "";
const describe = (node) => [node, kindOf(builtIn(node)), nameOf(node), stateOf(builtIn(node))];
return [html, [...controls, ...pointed].map(describe)];
