// Brings each <figure class="vram"> to life: one slider drives the timeline and the panels.
"use strict";

/** @typedef {{ graphWidth: number, isUnfolded: boolean, toggleFolding(): void }} View */

/** @param {Element} figure */
function bringToLife(figure) {
  const data = dataOf(figure);
  const { frames } = data;
  if (!frames.length) return;
  const name = figure.querySelector("figcaption b")?.textContent;
  const last = frames.length - 1;

  const plot = dom("div", { class: "vram-plot" });
  const slider = dom("input", { type: "range", min: 0, max: last, "aria-label": `Step of ${name}` });
  const title = dom("span", { class: "vram-step" });
  const [back, forth] = [["‹", "Previous step"], ["›", "Next step"]].map(([sign, label]) =>
    dom("button", { type: "button", "aria-label": label }, sign),
  );
  const readout = dom("div");
  const panels = /** @type {const} */ ([
    ["holders", "Who holds it", "", holders],
    ["graph", "Graph", "holder → backward nodes, and the tensors that each saved", graph],
    ["source", "Source", "with the live bytes that each line made", source],
    ["map", "Segments", "what is reserved, block by block; hatched is free", segments],
  ]).map(([key, heading, hint, draw]) => {
    const body = dom("div", { class: "vram-body", role: "group", "aria-label": `${heading}, in ${name}` });
    const head = dom("div", { class: "vram-heading" }, dom("b", {}, heading), ` ${hint}`);
    return { section: dom("div", { class: `vram-panel vram-${key}` }, head, body), body, draw };
  });
  const shownSteps = frames.filter((frame) => !isEnding(frame)).length;
  const view = dom(
    "div",
    { class: "vram-view" },
    plot,
    slider,
    dom("div", { class: "vram-controls" }, back, forth, title),
    readout,
    ...(shownSteps < data.steps ? [remark(`${shownSteps} of ${data.steps} steps are shown. A peak covers the steps left out before it.`)] : []),
    dom("div", { class: "vram-panels" }, ...panels.map((panel) => panel.section)),
  );

  const graphBody = /** @type {HTMLElement} */ (view.querySelector(".vram-graph .vram-body"));
  const drawGraph = () => graphBody.replaceChildren(...graph(data, frames[slider.valueAsNumber], settings));
  /** @type {View} */
  const settings = {
    graphWidth: 260,
    isUnfolded: false,
    toggleFolding() {
      settings.isUnfolded = !settings.isUnfolded;
      drawGraph();
      graphBody.querySelector("button")?.focus({ preventScroll: settings.isUnfolded });
    },
  };

  /** @type {ReturnType<typeof timeline> | undefined} */
  let line;
  /** @param {number} wanted */
  const show = (wanted) => {
    const index = clamp(wanted, 0, last);
    const frame = frames[index];
    slider.value = `${index}`;
    slider.setAttribute("aria-valuetext", isEnding(frame) ? frame.label : `${frame.label}: ${size(sum(frame.layers))} allocated`);
    title.replaceChildren(dom("b", {}, frame.label), ` ${index + 1} of ${frames.length}`);
    view.classList.toggle("vram-ended", isEnding(frame));
    line?.mark(index);
    readout.replaceChildren(...figures(data, frame));
    for (const { section, body, draw } of panels) {
      body.replaceChildren(...draw(data, frame, settings));
      section.hidden = !body.childElementCount;
    }
  };
  slider.addEventListener("input", () => show(slider.valueAsNumber));
  back.addEventListener("click", () => show(slider.valueAsNumber - 1));
  forth.addEventListener("click", () => show(slider.valueAsNumber + 1));
  /** @param {MouseEvent} event */
  const point = (event) => line && show(line.indexAt(event.clientX - plot.getBoundingClientRect().left));
  plot.addEventListener("click", (event) => {
    point(event);
    slider.focus({ preventScroll: true });
  });
  plot.addEventListener("mousemove", (event) => event.buttons === 1 && point(event));
  keepArrowKeys(view);

  // Both are drawn at their real width, so that their text stays legible on a phone.
  onWidthChange(plot, (width) => {
    line = timeline(data, width);
    line.mark(slider.valueAsNumber);
    plot.replaceChildren(line.chart);
    slider.style.setProperty("--slot", `${line.slot}px`);
  });
  onWidthChange(graphBody, (width) => {
    settings.graphWidth = width;
    drawGraph();
  });

  figure.append(view);
  figure.classList.add("vram-live");
  show(mostTelling(frames));
}

/** The moment at which the program ran out of memory, or else its fullest step. @param {Frame[]} frames */
function mostTelling(frames) {
  const allocated = frames.map((frame) => (isEnding(frame) ? Infinity : sum(frame.layers)));
  return allocated.lastIndexOf(Math.max(...allocated));
}

document.querySelectorAll("figure.vram").forEach(bringToLife);
