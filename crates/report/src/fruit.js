"use strict";
const dialog = document.querySelector("dialog");
const settings = dialog.dataset;

function drawCurve(points) {
  const svg = dialog.querySelector("svg");
  const add = (tag, attributes, text = "") => {
    const part = svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
    for (const [name, value] of Object.entries(attributes)) part.setAttribute(name, value);
    part.textContent = text;
  };
  const sizes = points.map(([, size]) => size);
  const [low, high, first, last] = [Math.min(...sizes), Math.max(...sizes), points[0][0], points.at(-1)[0]];
  const x = (day) => 72 + (335 * (day - first)) / (last - first || 1);
  const y = (size) => 190 - (175 * (size - low)) / (high - low || 1);
  const date = (day) =>
    new Date((+settings.firstDay + day) * 864e5).toLocaleDateString("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });
  svg.replaceChildren();
  for (const size of new Set([low, high])) {
    add("line", { x1: 68, x2: 412, y1: y(size), y2: y(size), stroke: "#e0e5e1" });
    add("text", { x: 64, y: y(size) + 4, "text-anchor": "end" }, `${size} ${settings.unit}`);
  }
  add("text", { x: 68, y: 213 }, date(first));
  if (last > first) add("text", { x: 412, y: 213, "text-anchor": "end" }, date(last));
  add("polyline", { points: points.map(([day, size]) => [x(day), y(size)]).join(" "), fill: "none", stroke: "#1f6b3a" });
  for (const [day, size] of points) add("circle", { cx: x(day), cy: y(size), r: 3, fill: "#1f6b3a" });
}

function closeups(number) {
  return JSON.parse(settings.sheets).flatMap((sheet) => {
    const cell = sheet.fruit.indexOf(number);
    if (cell < 0) return [];
    const figure = document.createElement("figure");
    const picture = figure.appendChild(document.createElement("div"));
    const [left, top] = [cell % settings.columns, Math.floor(cell / settings.columns)].map((index) => -index * settings.cell);
    picture.style.background = `url("${sheet.address}") ${left}px ${top}px`;
    picture.style.width = picture.style.height = `${settings.cell}px`;
    figure.appendChild(document.createElement("figcaption")).textContent = sheet.date;
    return [figure];
  });
}

// Fruit is small under a finger, so a tap on the photo takes the nearest one.
function tapped(event) {
  const photo = event.target.closest(".photo");
  if (!photo) return event.target.closest("[data-fruit]");
  const reach = (fruit) => {
    const box = fruit.firstChild.getBoundingClientRect();
    return Math.hypot(box.x + box.width / 2 - event.clientX, box.y + box.height / 2 - event.clientY) - box.width / 2;
  };
  return [...photo.querySelectorAll("[data-fruit]")].filter((fruit) => reach(fruit) < 20).sort((a, b) => reach(a) - reach(b))[0];
}

document.addEventListener("click", (event) => {
  if (event.target === dialog) return dialog.close();
  const row = document.getElementById(`fruit-${tapped(event)?.dataset.fruit}`);
  if (!row) return;
  const [number, status, size, forecast, seen] = [...row.cells].map((cell) => cell.textContent);
  dialog.querySelector("h2").textContent = `Fruit ${number}: ${status}`;
  dialog.querySelector("p").textContent =
    `${size} ${settings.unit} on ${seen}.` + (forecast && ` At harvest: ${forecast} ${settings.unit}.`);
  drawCurve(row.dataset.curve.split(" ").map((point) => point.split(",").map(Number)));
  dialog.querySelector(".closeups").replaceChildren(...closeups(+number));
  dialog.showModal();
});
