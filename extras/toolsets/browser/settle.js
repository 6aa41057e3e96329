// Returns once the page has stood still for a moment, so that what a click set off can be seen.
const STILL = 250, LONGEST = 2000;
const done = arguments[0];

// The watch outlasts the step, so that an element that never rests, such as a clock, holds up only the first.
function watchChanges() {
  const watch = { changed: 0 }, runs = new WeakMap();
  new MutationObserver((records) => {
    const now = performance.now();
    for (const { target } of records) {
      const run = runs.get(target);
      const since = run && now - run.last < STILL ? run.since : now;
      runs.set(target, { since, last: now });
      if (now - since < LONGEST) watch.changed = now;
    }
  }).observe(document, { subtree: true, childList: true, characterData: true });
  return watch;
}

const watch = (document[Symbol.for("changes")] ??= watchChanges());
const began = performance.now();

function check() {
  const left = Math.min(Math.max(began, watch.changed) + STILL, began + LONGEST) - performance.now();
  if (left > 0) setTimeout(check, left);
  else done();
}
setTimeout(check, STILL);
