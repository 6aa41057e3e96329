// The visible part of the page as HTML, and each control with its kind, its name and its state.
const controls = [], inert = document.implementation.createHTMLDocument();
const wanted = 'a[href],button,input,select,textarea,summary,[role=button],[onclick],[contenteditable=true]';
function note(each) {
    const field = each.matches('input,select,textarea'), ticks = ['checkbox', 'radio'].includes(each.type);
    const button = ['submit', 'button', 'reset'].includes(each.type);
    const label = [...each.labels?.[0]?.childNodes ?? []].filter(node => !node.contains(each));
    const name = each.ariaLabel || label.map(node => node.textContent).join('').trim()
        || (field ? button && each.value : each.innerText) || each.placeholder || each.title || each.name || each.id;
    let state = field && !button && each.type != 'password' ? each.value : '';
    if (ticks) state = each.checked ? 'checked' : '';
    if (each.options) state = [...each.options].map(one => one.text + (one.selected ? ' (chosen)' : '')).join(', ');
    const kind = each.localName == 'a' ? 'link' : button ? 'button' : field ? each.type : each.localName;
    controls.push([each, kind, String(name || kind), each.disabled ? 'disabled' : String(state)]);
}
function copy(node) {
    if (node.nodeType != Node.ELEMENT_NODE) return inert.importNode(node);
    if (!node.checkVisibility({visibilityProperty: true}) && getComputedStyle(node).display != 'contents') return '';
    if (node.matches(wanted)) note(node);
    const made = inert.importNode(node), slotted = node.assignedNodes?.() ?? [];
    for (const child of slotted.length ? slotted : (node.shadowRoot ?? node).childNodes) made.append(copy(child));
    if (node.matches('button,label,input')) made.append(' ');
    return made;
}
return [copy(document.body ?? document.documentElement).outerHTML ?? '', controls];
