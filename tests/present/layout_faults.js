// Lists each text on a page that a reader cannot read whole: outside its box, over another text, broken, or tiny.
() => {
  const faults = [];
  const sticksOut = (inner, outer) => inner.left < outer.left - 1.5 || inner.right > outer.right + 1.5;
  const overlap = (a, b) =>
    Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 0.4 * Math.min(a.height, b.height);
  const screen = { left: 0, right: document.documentElement.clientWidth };
  if (document.documentElement.scrollWidth > screen.right) faults.push("the page scrolls sideways");
  for (const details of document.querySelectorAll("details")) details.open = true;

  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  const range = document.createRange();
  const inCharts = new Map();
  while (walker.nextNode()) {
    const node = walker.currentNode;
    const [text, element] = [node.data.trim(), node.parentElement];
    // Vega keeps an axis label that it has no room for, and makes it transparent.
    if (!text || element.closest('[opacity="0"]')) continue;
    const chart = element.closest("svg");
    range.selectNodeContents(node);
    const box = chart ? element.getBoundingClientRect() : range.getBoundingClientRect();
    if (!box.width) {
      if (element.closest("td, dd, svg")) faults.push(`hidden: ${text}`);
      continue;
    }
    const holders = [chart, element.closest("td, th, dd, .cl-tile"), element.closest(".cl-figures")].filter(Boolean);
    if ([screen, ...holders.map((holder) => holder.getBoundingClientRect())].some((outer) => sticksOut(box, outer))) {
      faults.push(`sticks out: ${text}`);
    }
    if (chart) {
      const frame = chart.getBoundingClientRect();
      const others = inCharts.get(chart) ?? [];
      if (box.top < frame.top - 1.5 || box.bottom > frame.bottom + 1.5) faults.push(`sticks out: ${text}`);
      if (text.includes("…")) faults.push(`cut short: ${text}`);
      if (frame.width < 0.7 * chart.viewBox.baseVal.width) faults.push(`tiny: ${text}`);
      for (const other of others) if (overlap(box, other.box)) faults.push(`overlaps: ${text} and ${other.text}`);
      inCharts.set(chart, [...others, { box, text }]);
    } else {
      for (const number of node.data.matchAll(/(?<![\w.])\d[\d,.]*\d/g)) {
        range.setStart(node, number.index);
        range.setEnd(node, number.index + number[0].length);
        const lines = new Set([...range.getClientRects()].filter((part) => part.width).map((part) => part.top));
        if (lines.size > 1) faults.push(`broken in two: ${number[0]}`);
      }
    }
  }
  return faults;
}
