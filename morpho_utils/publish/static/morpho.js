// Replace each figure's still image with the live chart that is stored beside it.
(function () {
  const SCROLLERS = ".morpho-table > div, .lesson-output, .pst-scrollable-table-container";
  const FINGER = [0, 5, 10, 15]; // how far from a tap to look for a mark, in pixels

  function add(parent, tag, properties) {
    return parent.appendChild(Object.assign(document.createElement(tag), properties));
  }

  function parameters(view) {
    const parts = [view.layer, view.vconcat, view.hconcat, view.concat, view.spec].flat();
    return [...(view.params ?? []), ...parts.filter(Boolean).flatMap(parameters)];
  }

  const kind = (parameter) => parameter.select?.type ?? parameter.select;

  // Have a specification open as the reader left its controls and its chosen points.
  function remember(spec, view) {
    for (const parameter of parameters(spec)) {
      if (kind(parameter) === "point" && parameter.select.fields) {
        parameter.value = view.signal(parameter.name).vlPoint?.or;
      } else if (parameter.bind && !parameter.select) {
        parameter.value = view.signal(parameter.name);
      }
    }
  }

  // Vega learns which mark is meant from a hovering pointer, and a finger never hovers.
  function answerTouch(box, plot) {
    function hover(canvas, x, y) {
      canvas.dispatchEvent(new PointerEvent("pointermove", { clientX: x, clientY: y }));
      return box.hovered?.tooltip != null;
    }
    function reach({ pointerType, target, clientX: x, clientY: y }) {
      if (pointerType === "mouse" || target.tagName !== "CANVAS") return;
      for (const radius of plot.classList.contains("brushed") ? [] : FINGER) {
        for (let step = 0; step < (radius ? 12 : 1); step++) {
          const angle = (step * Math.PI) / 6;
          if (hover(target, x + radius * Math.cos(angle), y + radius * Math.sin(angle))) return;
        }
      }
      hover(target, x, y);
    }
    plot.addEventListener("pointerdown", reach, true);
    // Lifting the finger must not take the tooltip away. Touching elsewhere does.
    const stay = (event) => event.pointerType === "mouse" || event.stopPropagation();
    plot.addEventListener("pointerout", stay, true);
  }

  function hideTooltip() {
    document.querySelector("#vg-tooltip-element")?.classList.remove("visible");
  }

  function offerFiles(box) {
    const row = add(box, "div", { className: "morpho-save", textContent: "Save as" });
    for (const [format, scale] of [["svg", 1], ["png", 4]]) {
      add(row, "button", { type: "button", textContent: format.toUpperCase() }).onclick = async () => {
        const link = document.createElement("a");
        link.download = `${box.dataset.name}.${format}`;
        link.href = await box.view.toImageURL(format, scale);
        link.click();
      };
    }
  }

  // Say so wherever something is cut off by the edge of the page.
  function cueScrolling(element) {
    function update() {
      const hidden = element.scrollWidth - element.clientWidth;
      element.classList.toggle("morpho-wide", hidden > 1);
      element.classList.toggle("at-end", element.scrollLeft >= hidden - 1);
    }
    const observer = new ResizeObserver(() => requestAnimationFrame(update));
    [element, ...element.children].forEach((part) => observer.observe(part));
    element.addEventListener("scroll", update);
    return update;
  }

  async function enliven(box) {
    const spec = JSON.parse(box.querySelector("script").textContent);
    // Hidden labels would put each row, with its ID, into a saved SVG.
    spec.config = { autosize: { type: "pad", resize: true }, ...spec.config, aria: false };
    // A form keeps radio buttons to their own chart, and Back from restoring stale choices.
    const controls = add(box, "form", { className: "morpho-controls", autocomplete: "off" });
    const plot = add(box, "div", { className: "morpho-plot" });
    const printed = add(box, "div", { className: "morpho-printed" });
    const brushes = parameters(spec).filter((one) => kind(one) === "interval");
    plot.classList.toggle("brushed", brushes.length > 0);
    const cue = cueScrolling(plot);
    const width = () => plot.querySelector("canvas").offsetWidth;
    let embedded, room, queue;

    async function draw(layout) {
      embedded?.finalize();
      controls.replaceChildren();
      embedded = await vegaEmbed(plot, layout, { renderer: "canvas", actions: false, bind: controls });
      box.view = embedded.view.addEventListener("pointermove", (_, item) => (box.hovered = item));
      return width();
    }

    async function refit() {
      if (box.view) remember(spec, box.view);
      const stores = box.view ? brushes.map(({ name }) => `${name}_store`) : [];
      const brushed = stores.map((store) => [store, box.view.data(store)]);
      const focus = [...controls.elements].indexOf(document.activeElement);
      box.classList.add("fitting");
      room = plot.clientWidth;
      await morphoLayout.fit(spec, room || Infinity, draw); // a folded chart has no room yet
      // What was brushed is kept in the data's units, so it holds at any size.
      for (const [store, ranges] of brushed) await box.view.data(store, ranges).runAsync();
      controls.elements[focus]?.focus({ preventScroll: true });
      box.classList.remove("fitting");
      cue();
    }

    function refitIf(needed) {
      queue = queue.then(() => box.view.runAsync()).then(() => needed() && refit());
    }

    await (queue = refit());
    new ResizeObserver(() => refitIf(() => ![0, room].includes(plot.clientWidth))).observe(plot);
    controls.addEventListener("change", () => refitIf(() => width() > room));
    window.addEventListener("beforeprint", async () => (printed.innerHTML = await box.view.toSVG()));
    window.addEventListener("afterprint", () => printed.replaceChildren());
    answerTouch(box, plot);
    offerFiles(box);
    box.classList.add("live");
  }

  window.addEventListener("DOMContentLoaded", async () => {
    document.querySelectorAll(SCROLLERS).forEach(cueScrolling);
    document.addEventListener("pointerdown", hideTooltip, true);
    document.addEventListener("scroll", hideTooltip);
    for (const box of document.querySelectorAll(".morpho-chart")) {
      await enliven(box).catch((error) => console.error(error));
    }
  });
})();
