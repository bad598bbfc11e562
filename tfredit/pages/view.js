
const byId = id => document.getElementById(id);
const footer = document.querySelector("footer");
const files = JSON.parse(footer.dataset.files), copies = JSON.parse(footer.dataset.copies);
const cards = all(".card").map(element => {
  const { values, cut } = JSON.parse(element.dataset.searched), tick = element.querySelector(".tick");
  const shown = all(".heading, .warning, th, td", element).map(each => each.textContent.toLowerCase());
  const text = [...shown, ...values.flatMap(([, each]) => each)].join("\n");
  return { element, values, cut, text, tick, ...JSON.parse(tick?.dataset.target ?? "{}") };
});

// Searching

const WORD = /"[^"]*"?|'[^']*'|[!<>=]=|[<>=]|(?:[^\s<>=!]|!(?!=))+/g;
const isSame = (value, wanted) => value === wanted || (/\./.test(value + wanted) && parseFloat(value) === +wanted && +value === +wanted);
const TESTS = new Map(Object.entries({
  "=": isSame, "==": isSame, "!=": isSame,
  "<": (a, b) => +a < +b, "<=": (a, b) => +a <= +b, ">": (a, b) => +a > +b, ">=": (a, b) => +a >= +b,
}));
const unquoted = word => word.replace(/^"(.*?)"?$|^'(.*)'$/s, "$1$2");
const isNamed = (feature, name) => feature === name || feature.endsWith(`/${name}`);

// Plain words, and then for each comparison its feature, its symbol and the words up to the next.
function parse(query) {
  const words = query.toLowerCase().match(WORD) ?? [], terms = [{ words: [] }];
  for (let at = 0; at < words.length; at++) {
    if (TESTS.has(words[at + 1])) terms.push({ name: unquoted(words[at]), symbol: words[++at], words: [] });
    else if (!(words[at] === "and" && TESTS.has(words[at + 2]))) terms.at(-1).words.push(unquoted(words[at]));
  }
  return terms;
}

// A value may have spaces without quotes. Words after it may stand anywhere in the card.
function matches(card, { name, symbol, words }) {
  const inText = words => words.every(word => card.text.includes(word));
  if (!symbol) return inText(words);
  const values = card.values.flatMap(([feature, each]) => (isNamed(feature, name) ? each : []));
  const has = wanted => values.some(value => TESTS.get(symbol)(value, wanted));
  const isFound = words.some((_, at) => has(words.slice(0, at + 1).join(" ")) && inText(words.slice(at + 1)));
  return values.length > 0 && (!words.length || isFound !== (symbol === "!="));
}

function search() {
  const query = byId("search").value.trim(), terms = parse(query);
  const unknown = terms.filter(({ name }) => name && !cards.some(card => card.values.some(([each]) => isNamed(each, name))));
  for (const card of cards) {
    card.element.hidden = unknown.length ? !card.text.includes(query.toLowerCase()) : !terms.every(term => matches(card, term));
  }
  const isSought = feature => terms.some(({ name, words }) => (name ? isNamed(feature, name) : words.length));
  const missed = cards.filter(card => card.element.hidden), cut = missed.flatMap(card => card.cut).find(isSought);
  const notes = [`${cards.length - missed.length} of ${cards.length}`];
  if (unknown.length) notes.push(`No feature is called ${unknown[0].name}`);
  if (cut) notes.push(`Only the start of ${cut} was searched; --where sees all of it`);
  byId("found").value = query && notes.join(". ");
}

// The command for the ticked records

const shellWord = word => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);

function commandFor(ticked, words) {
  const byFile = [...Map.groupBy(ticked, card => files[card.file])], byDigest = [...Map.groupBy(ticked, card => card.digest)];
  // Only its place tells a record from an equal one that is not ticked, and only while its file is as it was.
  const needsPlaces = byDigest.some(([digest, equals]) => copies[digest] > equals.length);
  const places = ([file, own]) => `record() in (${own.map(card => card.position).join(", ")}) and file_version()="${file.version}"`;
  const where = needsPlaces ? byFile.map(places).join(" or ") : `digest() in (${byDigest.map(([digest]) => `"${digest}"`).join(", ")})`;
  const inputs = byFile.map(([file]) => file.word).join(" ");
  return `tfredit ${words.map(shellWord).join(" ")} --where '${where}' --expect ${ticked.length} ${inputs} -i`;
}

let offered = "";

function showCommand() {
  const ticked = cards.filter(card => card.tick?.checked), hidden = ticked.filter(card => card.element.hidden).length;
  const verb = byId("verb").value, edits = byId("edits");
  footer.hidden = !ticked.length;
  if (!ticked.length) return;
  // The present values, so that unaltered it changes nothing. `set` refuses an edit with nothing after the =.
  const shared = ticked[0].edits.map(([name, value], at) =>
    `${name}=${ticked.every(card => String(card.edits[at]) === String([name, value])) ? value : ""}`);
  if (edits.value === offered) edits.value = offered = shared.join("\n");
  edits.hidden = verb !== "set";
  const lines = edits.value.split("\n").map(line => line.trim()).filter(Boolean);
  byId("ticked").textContent = `${ticked.length} ticked${hidden ? `, ${hidden} hidden by the search` : ""}`;
  byId("command").textContent = commandFor(ticked, verb === "set" ? [verb, ...lines] : [verb]);
}

function update() {
  search();
  showCommand();
}

function tickAll(chosen, isTicked) {
  for (const { tick } of chosen) if (tick) tick.checked = isTicked;
  showCommand();
}

byId("search").addEventListener("input", update);
addEventListener("input", event => event.target.matches(".tick, footer *") && showCommand());
// After Back, the browser fills in the boxes again without telling.
addEventListener("pageshow", () => setTimeout(update));
byId("tick-shown").addEventListener("click", () => tickAll(cards.filter(card => !card.element.hidden), true));
byId("untick").addEventListener("click", () => tickAll(cards, false));
byId("copy").addEventListener("click", async ({ target: button }) => {
  try {
    await navigator.clipboard.writeText(byId("command").textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(byId("command"));
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
});
