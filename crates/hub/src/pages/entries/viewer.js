"use strict";
// Zooms the photo and chooses a fruit. The forms work without it, by typing a fruit's number.
const photo = document.getElementById("orchard");
const closeup = document.getElementById("closeup");
const about = document.getElementById("about");
const reading = document.getElementById("reading").elements;
const correction = document.getElementById("correction").elements;
const whole = { width: photo.viewBox.baseVal.width, height: photo.viewBox.baseVal.height };
const allFruit = [...photo.querySelectorAll("[data-mark]")].map((mark) => {
  const [x, y, radius] = mark.dataset.circle.split(" ").map(Number);
  return { mark, number: mark.dataset.mark, digits: mark.textContent.length, x, y, radius };
});

// Lengths on the screen, in CSS pixels.
const TAP_SLACK = 8;
const FINGER_REACH = 24;
const LEAST_NUMBERED_RADIUS = 9;
const COMFORTABLE_RADIUS = 22;
const DIGIT_WIDTH = 11;
const DIGIT_HEIGHT = 14;

const MAX_ZOOM = 16;
const ZOOM_STEP = 1.8;
const CLOSEUP_RADII = 2.2;
// Whose number is shown first, from the least to the most wanted.
const RANKS = ["measured", "suggested", "queried", "twin", "chosen"];

// The middle of what is shown, in the photo's pixels. A zoom of 1 shows all of it.
const view = { x: whole.width / 2, y: whole.height / 2, zoom: 1 };
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

function photoPxPerScreenPx() {
  return Math.max(whole.width / photo.clientWidth, whole.height / photo.clientHeight) / view.zoom;
}

function draw() {
  const scale = photoPxPerScreenPx();
  const width = photo.clientWidth * scale;
  const height = photo.clientHeight * scale;
  const inside = (middle, shown, all) => (shown >= all ? all / 2 : clamp(middle, shown / 2, all - shown / 2));
  view.x = inside(view.x, width, whole.width);
  view.y = inside(view.y, height, whole.height);
  photo.setAttribute("viewBox", [view.x - width / 2, view.y - height / 2, width, height].join(" "));
  photo.style.setProperty("--px", `${scale}px`);
  photo.classList.toggle("zoomed", view.zoom > 1);
  placeNumbers(scale);
}

// Numbers keep their size, so where two would overlap, the one that matters less waits for a closer zoom.
function placeNumbers(scale) {
  const rank = ({ mark }) => RANKS.findLastIndex((name) => mark.classList.contains(name));
  const placed = [];
  for (const fruit of [...allFruit].sort((a, b) => rank(b) - rank(a))) {
    const overlaps = (other) =>
      Math.abs(other.x - fruit.x) / scale < (DIGIT_WIDTH * (other.digits + fruit.digits)) / 2 &&
      Math.abs(other.y - fruit.y) / scale < DIGIT_HEIGHT;
    const isShown = (rank(fruit) >= 0 || fruit.radius / scale >= LEAST_NUMBERED_RADIUS) && !placed.some(overlaps);
    fruit.mark.classList.toggle("unnumbered", !isShown);
    if (isShown) placed.push(fruit);
  }
}

function inPhoto({ clientX, clientY }) {
  return new DOMPoint(clientX, clientY).matrixTransform(photo.getScreenCTM().inverse());
}

// The point `fixed` stays where it is on the screen.
function zoomBy(factor, fixed = { ...view }) {
  const zoom = clamp(view.zoom * factor, 1, MAX_ZOOM);
  view.x = fixed.x + ((view.x - fixed.x) * view.zoom) / zoom;
  view.y = fixed.y + ((view.y - fixed.y) * view.zoom) / zoom;
  view.zoom = zoom;
  draw();
}

function centreOn(fruit) {
  view.x = fruit.x;
  view.y = fruit.y;
  draw();
}

function numbered(number) {
  return allFruit.find((fruit) => fruit.number === number.trim());
}

// Shows the fruit whose number is in the form.
function showChosen() {
  const chosen = numbered(reading.fruit.value);
  correction.fruit.value = reading.fruit.value;
  for (const { mark, number } of allFruit) {
    mark.classList.toggle("chosen", number === chosen?.number);
    mark.classList.toggle("twin", isChoosingTwin() && number === correction.twin.value.trim());
  }
  placeNumbers(photoPxPerScreenPx());
  closeup.classList.toggle("empty", !chosen);
  about.textContent = chosen?.mark.dataset.about ?? "Tap a fruit, or type its number.";
  if (!chosen) return;
  const reach = CLOSEUP_RADII * chosen.radius;
  closeup.setAttribute("viewBox", [chosen.x - reach, chosen.y - reach, 2 * reach, 2 * reach].join(" "));
  closeup.querySelector("polygon").setAttribute("points", chosen.mark.querySelector("polygon").getAttribute("points"));
}

function choose(fruit) {
  // A diameter that was typed for another fruit must not be saved for this one.
  if (reading.fruit.value && reading.fruit.value !== fruit.number) reading.diameter.value = "";
  reading.fruit.value = fruit.number;
  showChosen();
}

function isChoosingTwin() {
  return correction.correction.value === "same-as" && document.getElementById("wrong").open;
}

function tap(event) {
  const point = inPhoto(event);
  const scale = photoPxPerScreenPx();
  const gap = (fruit) => Math.hypot(fruit.x - point.x, fruit.y - point.y) - fruit.radius;
  const [fruit] = allFruit.filter((fruit) => gap(fruit) < FINGER_REACH * scale).sort((a, b) => gap(a) - gap(b));
  if (!fruit) return zoomBy(ZOOM_STEP, point);
  if (isChoosingTwin() && reading.fruit.value) {
    correction.twin.value = fruit.number;
    return showChosen();
  }
  choose(fruit);
  if (fruit.radius / scale < LEAST_NUMBERED_RADIUS) {
    zoomBy((COMFORTABLE_RADIUS * scale) / fruit.radius);
    centreOn(fruit);
  }
  // On a phone the keyboard would hide the photo.
  if (event.pointerType === "mouse") reading.diameter.focus({ preventScroll: true });
}

// One finger drags and two pinch. A finger that hardly moves is a tap.
const fingers = new Map();
let travelled = 0;

function gesture() {
  const [first, second = first] = fingers.values();
  return {
    clientX: (first.clientX + second.clientX) / 2,
    clientY: (first.clientY + second.clientY) / 2,
    spread: Math.hypot(first.clientX - second.clientX, first.clientY - second.clientY),
  };
}

photo.addEventListener("pointerdown", (event) => {
  if (event.button !== 0) return;
  event.preventDefault();
  travelled = fingers.size ? Infinity : 0;
  fingers.set(event.pointerId, event);
  photo.setPointerCapture(event.pointerId);
});

photo.addEventListener("pointermove", (event) => {
  if (!fingers.has(event.pointerId)) return;
  const before = gesture();
  fingers.set(event.pointerId, event);
  const after = gesture();
  const scale = photoPxPerScreenPx();
  travelled += Math.hypot(after.clientX - before.clientX, after.clientY - before.clientY);
  view.x -= (after.clientX - before.clientX) * scale;
  view.y -= (after.clientY - before.clientY) * scale;
  draw();
  if (before.spread > 0) zoomBy(after.spread / before.spread, inPhoto(after));
});

photo.addEventListener("pointerup", (event) => {
  if (fingers.delete(event.pointerId) && travelled < TAP_SLACK) tap(event);
});
photo.addEventListener("pointercancel", (event) => fingers.delete(event.pointerId));

// A touchpad's pinch arrives as the wheel with Ctrl. The wheel alone still scrolls the page.
photo.addEventListener("wheel", (event) => {
  if (!event.ctrlKey) return;
  event.preventDefault();
  zoomBy(Math.exp(-event.deltaY / 200), inPhoto(event));
});

document.getElementById("zoom-in").addEventListener("click", () => zoomBy(ZOOM_STEP, numbered(reading.fruit.value)));
document.getElementById("zoom-out").addEventListener("click", () => zoomBy(1 / ZOOM_STEP));
document.getElementById("zoom-all").addEventListener("click", () => zoomBy(0));

document.getElementById("skip").addEventListener("click", ({ currentTarget }) => {
  const waiting = currentTarget.dataset.waiting.split(" ");
  const next = numbered(waiting[(waiting.indexOf(reading.fruit.value) + 1) % waiting.length]);
  choose(next);
  centreOn(next);
});

reading.fruit.addEventListener("input", () => {
  showChosen();
  const fruit = numbered(reading.fruit.value);
  if (fruit) centreOn(fruit);
});
document.getElementById("correction").addEventListener("input", showChosen);
document.getElementById("wrong").addEventListener("toggle", showChosen);

// Each save loads the page anew, at the same zoom on the next fruit.
const zoomKey = `zoom ${location.pathname}`;
addEventListener("pagehide", () => sessionStorage.setItem(zoomKey, view.zoom));
view.zoom = Number(sessionStorage.getItem(zoomKey)) || 1;
// What is drawn last lies on top, so that no plain outline crosses a number that matters.
for (const name of RANKS) photo.append(...photo.querySelectorAll(`.${name}`));
new ResizeObserver(draw).observe(photo);
document.getElementById("measure").classList.add("scripted");
showChosen();
centreOn(numbered(reading.fruit.value) ?? view);
