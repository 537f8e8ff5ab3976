"use strict";
const columns = JSON.parse(document.getElementById("stops").textContent);
const explorer = document.getElementById("explorer");
const slider = document.getElementById("stop");
const reset = explorer.querySelector("button");

// A tracked line has one vertex for each stop, in order. Only the last, which flags nothing, can be missing.
const tracks = [...explorer.querySelectorAll(".track_marks path")].map((path) => {
  const points = [...path.getAttribute("d").matchAll(/[ML]([^,]+),([^MLZ]+)/g)].map(([, x, y]) => [+x, +y]);
  const handle = document.createElementNS(path.namespaceURI, "circle");
  handle.setAttribute("class", "handle");
  handle.setAttribute("r", 4);
  // The plot's own group shares the line's coordinates, and lies over the rings and outside any clip.
  const plot = path.closest(".role-frame > g > g");
  plot.append(handle);
  return { points, handle, plot, clipped: path.closest("[clip-path]") !== null, svg: path.ownerSVGElement };
});

function show(stop) {
  slider.value = stop;
  slider.setAttribute("aria-valuetext", `${columns.rule[stop]} ${columns.threshold[stop]}`);
  reset.disabled = slider.value === slider.defaultValue;
  for (const element of explorer.querySelectorAll("[data-show]")) {
    element.textContent = columns[element.dataset.show][stop];
  }
  for (const { points, handle, clipped } of tracks) {
    const point = points[stop];
    const visible = point !== undefined && !(clipped && point[1] < 0);
    handle.style.display = visible ? "" : "none";
    if (visible) {
      handle.setAttribute("cx", point[0]);
      handle.setAttribute("cy", point[1]);
    }
  }
}

function dragOn(svg, event) {
  let nearest = { distance: Infinity };
  for (const { points, plot } of tracks.filter((track) => track.svg === svg)) {
    const pointer = new DOMPoint(event.clientX, event.clientY).matrixTransform(plot.getScreenCTM().inverse());
    points.forEach(([x, y], stop) => {
      const distance = Math.hypot(x - pointer.x, y - pointer.y);
      if (distance < nearest.distance) nearest = { distance, stop };
    });
  }
  show(nearest.stop);
}

for (const svg of new Set(tracks.map((track) => track.svg))) {
  svg.classList.add("draggable");
  svg.addEventListener("click", (event) => dragOn(svg, event));
  svg.addEventListener("pointermove", (event) => {
    // A finger on its way down the page is scrolling, not choosing.
    const scrolling = event.pointerType === "touch" && Math.abs(event.movementY) >= Math.abs(event.movementX);
    if (event.buttons === 1 && !scrolling) dragOn(svg, event);
  });
}
slider.addEventListener("input", () => show(slider.valueAsNumber));
reset.addEventListener("click", () => {
  show(Number(slider.defaultValue));
  slider.focus();
});
show(slider.valueAsNumber);
