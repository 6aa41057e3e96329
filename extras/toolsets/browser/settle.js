// Returns once the page has stood still for a moment, so that what a click set off can be seen.
const done = arguments[0];
let timer = setTimeout(done, 250);
const watcher = new MutationObserver(() => { clearTimeout(timer); timer = setTimeout(done, 250); });
watcher.observe(document, {subtree: true, childList: true, characterData: true});
setTimeout(() => { watcher.disconnect(); done(); }, 2000);
