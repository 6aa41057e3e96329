// Offer commands and `@` paths for the word before the cursor. This follows screen.js, in the same scope.
let completions = [], chosen = -1; // -1 until an arrow key has picked one

const messageBox = () => document.querySelector("#line textarea");
const beforeCursor = () => messageBox().value.slice(0, messageBox().selectionStart);
const lastWord = () => beforeCursor().split(/[ \n]/).pop();

function showCompletions(found, index = -1) {
  [completions, chosen] = [found, index];
  const rows = found.map(([word, help], number) => {
    const row = Object.assign(document.createElement("div"), { role: "option", ariaSelected: number === index });
    row.append(Object.assign(document.createElement("span"), { className: "path", textContent: word }), help);
    row.addEventListener("mousedown", (event) => {
      event.preventDefault(); // the message box keeps the focus
      complete(word);
    });
    return row;
  });
  region("completions").role = "listbox";
  region("completions").replaceChildren(...rows);
  rows[index]?.scrollIntoView({ block: "nearest" });
}

function complete(word) {
  const box = messageBox();
  box.setRangeText(`${word} `, box.selectionStart - lastWord().length, box.selectionStart, "end");
  box.dispatchEvent(new Event("input", { bubbles: true }));
}

async function findCompletions() {
  const text = beforeCursor();
  if (!/^\/\S*$/.test(text) && !lastWord().startsWith("@")) return showCompletions([]);
  const typed = lastWord().slice(1).toLowerCase();
  showCompletions(completions.filter(([word]) => word.toLowerCase().includes(typed))); // until the answer is here
  const found = await post("complete", [0, text]).catch(() => []);
  if (beforeCursor() !== text || document.activeElement !== messageBox()) return;
  showCompletions(found, found.findIndex(([word]) => word === completions[chosen]?.[0]));
}

// Returns whether the key was meant for the list.
function pressInCompletions(key) {
  const count = completions.length;
  if (!count) return false;
  if (key === "ArrowDown") showCompletions(completions, (chosen + 1) % count);
  else if (key === "ArrowUp") showCompletions(completions, chosen > 0 ? chosen - 1 : count - 1);
  else if (key === "Escape") showCompletions([]);
  else if (key === "Tab" || (key === "Enter" && chosen >= 0)) complete(completions[Math.max(chosen, 0)][0]);
  else return false;
  return true;
}

document.addEventListener("input", (event) => event.target === messageBox() && findCompletions());
document.addEventListener("focusout", (event) => event.target === messageBox() && showCompletions([]));
