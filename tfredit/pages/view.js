"use strict";

const lowerText = element => element.textContent.toLowerCase();

const cards = [...document.querySelectorAll(".card")].map(element => ({
  element,
  text: [...element.querySelectorAll(".heading, .warning, th, td, text")].map(lowerText).join("\n"),
  rows: [...element.querySelectorAll("tr")].map(row => [...row.children].map(lowerText)),
}));

// A text, a number of steps, a dtype with its shape, or a value. The numbers in the middle two are no values.
const TOKEN = /"(\\.|[^"\\])*"|^[\d,]+ (step|object|item)|\w+\[[\d,]*\]|[^\s,[\]]+/g;

// `label=3` asks for that very value, of a feature with that name or ending. Any other word may stand anywhere.
function matches(card, word) {
  const [, wanted, value] = word.match(/^([^=]+)=(.+)$/) ?? [];
  const rows = card.rows.filter(([name]) => wanted && (name === wanted || name.endsWith(`/${wanted}`)));
  if (!rows.length) return card.text.includes(word);
  const values = rows.flatMap(([, shown]) => shown.match(TOKEN));
  return [value, `"${value}"`, `${value}.0`, `(${value})`].some(spelling => values.includes(spelling));
}

document.getElementById("search").addEventListener("input", event => {
  const words = event.target.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const card of cards) card.element.hidden = !words.every(word => matches(card, word));
  const found = cards.filter(card => !card.element.hidden).length;
  document.getElementById("found").value = words.length ? `${found} of ${cards.length}` : "";
});

for (const button of document.querySelectorAll(".command button")) {
  button.addEventListener("click", async () => {
    const command = button.previousElementSibling;
    try {
      await navigator.clipboard.writeText(command.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(command);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}
