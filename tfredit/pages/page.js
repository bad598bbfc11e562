"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

const ruler = document.createElement("canvas").getContext("2d");

// Each label takes a free place at its box. One that finds none shows only while its box is pointed at.
function placeLabels(canvas, { width, height }) {
  if (!width) return;
  const picture = canvas.querySelector("svg").viewBox.baseVal, taken = [];
  const scale = Math.min(width / picture.width, height / picture.height);
  const line = Math.min(width, height) < 400 ? 12 : 16;
  canvas.style.font = ruler.font = `600 ${line * 0.75}px/${line}px system-ui, sans-serif`;
  const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && Math.abs(a.y - b.y) < line;
  const isMarked = box => box.matches(".box-old, .box-new");
  // Where the labels would hide much of the picture, one for each class is the key to the colours.
  const boxes = all("rect", canvas), labelled = new Set();
  const area = line * ruler.measureText(boxes.map(box => box.dataset.label).join(" ")).width;
  const isCrowded = area > 0.15 * picture.width * picture.height * scale ** 2;
  for (const box of boxes.sort((a, b) => isMarked(b) - isMarked(a))) {
    const [x, y, across, down] = ["x", "y", "width", "height"].map(name => box[name].baseVal.value * scale);
    const left = x + (width - picture.width * scale) / 2, top = y + (height - picture.height * scale) / 2;
    const tag = (box.tag ??= canvas.appendChild(document.createElement("span")));
    const text = isMarked(box) ? `${box.dataset.number}: ${box.dataset.label}` : box.dataset.label;
    const within = (size, x, y) => ({
      x: Math.max(0, Math.min(x, width - size)), y: Math.max(0, Math.min(y, height - line)), width: size,
    });
    const size = Math.ceil(ruler.measureText(text).width) + 7;
    const places = [top - line, top + down, top, top + down - line].flatMap(
      y => [left, left + across - size].map(x => within(size, x, y)),
    );
    const isWanted = text && !box.matches(".box-same, .box-was") && !(isCrowded && labelled.has(text));
    const free = isWanted && places.find(place => !taken.some(other => overlap(place, other)));
    if (free) {
      taken.push(free);
      labelled.add(text);
    }
    const show = (words, place) => {
      tag.textContent = words;
      Object.assign(tag.style, { left: `${place.x}px`, top: `${place.y}px` });
    };
    const full = [`object ${box.dataset.number}`, box.dataset.label].filter(Boolean).join(": ");
    const point = isPointed => {
      tag.className = `tag ${box.classList}${isPointed ? " pointed" : free ? "" : " crowded"}`;
      if (isPointed) show(full, within(ruler.measureText(full).width + 7, left, top - line));
      else show(text, free || places[0]);
    };
    box.onpointerenter = () => point(true);
    box.onpointerleave = () => point(false);
    point(false);
  }
}

const resized = new ResizeObserver(entries => entries.forEach(each => placeLabels(each.target, each.contentRect)));
for (const svg of all(".canvas > svg")) resized.observe(svg.parentElement);

function enlarge(gallery) {
  const card = gallery.closest(".card"), isLarge = gallery.classList.contains("enlarged");
  card.style.minHeight = isLarge ? "" : `${card.offsetHeight}px`; // or the page behind it would move
  gallery.classList.toggle("enlarged");
  gallery.querySelector(".pictures").title = isLarge ? "Click to enlarge" : "";
  if (!isLarge) gallery.querySelector("[type=range]")?.focus({ preventScroll: true });
}

for (const pictures of all(".pictures")) {
  pictures.addEventListener("click", () => enlarge(pictures.parentElement));
  pictures.addEventListener("keydown", event => event.key === "Enter" && pictures.click());
}
addEventListener("keydown", event => event.key === "Escape" && all(".enlarged").forEach(enlarge));

for (const slider of all("[type=range]")) {
  const parts = all("[data-step]", slider.closest(".card"));
  const showStep = () => parts.forEach(part => part.classList.toggle("now", part.dataset.step === slider.value));
  slider.addEventListener("input", showStep);
  showStep();
}
