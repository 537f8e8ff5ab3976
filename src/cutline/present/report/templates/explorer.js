"use strict";
const columns = JSON.parse(document.getElementById("stops").textContent);
const explorer = document.getElementById("explorer");
const slider = document.getElementById("stop");
const reset = explorer.querySelector("button");
const start = Number(slider.defaultValue);

function circle(plot, kind, radius) {
  const element = document.createElementNS(plot.namespaceURI, "circle");
  element.setAttribute("class", kind);
  element.setAttribute("r", radius);
  return plot.appendChild(element);
}

// A tracked line has one vertex for each stop, in order. Only the last, which flags nothing, can be missing.
const tracks = [...explorer.querySelectorAll(".track_marks path")].map((path) => {
  const points = [...path.getAttribute("d").matchAll(/[ML]([^,]+),([^MLZ]+)/g)].map(([, x, y]) => [+x, +y]);
  // The plot's own group shares the line's coordinates, and lies over the rings and outside any clip.
  const plot = path.closest(".role-frame > g > g");
  // The grip is as wide as a fingertip.
  const [grip, handle] = [circle(plot, "grip", 20), circle(plot, "handle", 5)];
  return { points, grip, handle, plot, clipped: path.closest("[clip-path]") !== null, svg: path.ownerSVGElement };
});

function show(stop) {
  slider.value = stop;
  slider.setAttribute("aria-valuetext", `${columns.rule[stop]} ${columns.threshold[stop]}`);
  reset.disabled = stop === start;
  explorer.querySelector(".verdict")?.setAttribute("data-standing", columns.standing[stop]);
  for (const element of explorer.querySelectorAll("[data-show]")) {
    const text = columns[element.dataset.show][stop];
    if (element.textContent !== text) element.textContent = text;
  }
  for (const { points, grip, handle, clipped } of tracks) {
    const point = points[stop];
    const visible = point !== undefined && !(clipped && point[1] < 0);
    for (const element of [grip, handle]) {
      element.style.visibility = visible ? "" : "hidden";
      element.setAttribute("cx", visible ? point[0] : 0);
      element.setAttribute("cy", visible ? point[1] : 0);
    }
  }
}

function moveTo(event, candidates) {
  let nearest = { distance: Infinity };
  for (const { points, plot } of candidates) {
    const pointer = new DOMPoint(event.clientX, event.clientY).matrixTransform(plot.getScreenCTM().inverse());
    points.forEach(([x, y], stop) => {
      const distance = Math.hypot(x - pointer.x, y - pointer.y);
      if (distance < nearest.distance) nearest = { distance, stop };
    });
  }
  show(nearest.stop);
}

function isBetweenAxes(svg, { clientX: x, clientY: y }) {
  const { left, right, top, bottom } = svg.querySelector(".role-frame > g > .background").getBoundingClientRect();
  return x >= left - 3 && x <= right + 3 && y >= top - 3 && y <= bottom + 3;
}

for (const svg of new Set(tracks.map((track) => track.svg))) {
  const own = tracks.filter((track) => track.svg === svg);
  let press = null;
  svg.classList.add("draggable");
  svg.addEventListener("pointerdown", (event) => {
    const held = own.filter((track) => track.grip === event.target);
    const inside = isBetweenAxes(svg, event);
    press = event.button === 0 && (inside || held.length) ? { held, inside, x: event.clientX, y: event.clientY } : null;
    if (press) svg.setPointerCapture(event.pointerId);
  });
  svg.addEventListener("pointermove", (event) => {
    if (!press) return;
    const [across, down] = [Math.abs(event.clientX - press.x), Math.abs(event.clientY - press.y)];
    // Away from the dot, a finger on its way down the page is scrolling.
    const scrolling = event.pointerType === "touch" && !press.held.length && down >= across;
    press.dragging ||= Math.hypot(across, down) > 3 && !scrolling;
    if (press.dragging) moveTo(event, press.held.length ? press.held : own);
  });
  svg.addEventListener("pointerup", (event) => {
    if (press?.inside && !press.dragging) moveTo(event, own);
    press = null;
  });
  svg.addEventListener("pointercancel", () => (press = null));
  // Not every browser heeds touch-action inside a drawing.
  svg.addEventListener("touchstart", (event) => event.target.matches(".grip") && event.preventDefault(), { passive: false });
}

// Paper has no slider, so it gets the threshold in force.
let explored = null;
function setPrinting(printing) {
  if (printing) {
    explored ??= slider.valueAsNumber;
    show(start);
  } else if (explored !== null) {
    show(explored);
    explored = null;
  }
}
addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(false));
matchMedia("print").addEventListener("change", (event) => setPrinting(event.matches));

slider.addEventListener("input", () => show(slider.valueAsNumber));
reset.addEventListener("click", () => {
  show(start);
  slider.focus();
});
show(slider.valueAsNumber);
