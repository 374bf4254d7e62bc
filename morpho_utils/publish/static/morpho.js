// Replace each figure's still image with the live chart that is stored beside it.
(function () {
  // Narrow a view and its children to the space that there is, keeping a map's proportions.
  function narrow(view, room) {
    if (view.hconcat) {
      view.vconcat = view.hconcat;
      // Stacked views share a left edge, so one's labels would push all the others aside.
      for (const { encoding } of view.vconcat) {
        if (encoding?.y?.axis) encoding.y.axis.orient = "right";
      }
      delete view.hconcat;
    }
    const children = view.vconcat || view.concat || (view.spec ? [view.spec] : []);
    if (view.columns) {
      view.columns = Math.max(1, Math.min(view.columns, Math.floor((room - 50) / 140)));
      if (children[0].width > 220 && room < 520) view.columns = 1;
    }
    children.forEach((child) => narrow(child, (room - 60) / (view.columns || 1) + 40));
    const y = (view.layer?.[0] ?? view).encoding?.y;
    const labelled = ["nominal", "ordinal"].includes(y?.type) && y.axis !== null;
    if (labelled && room < 520) y.axis = { ...y.axis, labelLimit: 140 };
    const width = room - (labelled ? 170 : 60);
    if (view.width > width) {
      if (y?.field === "y" || view.projection) view.height *= width / view.width;
      view.width = width;
    }
  }

  async function draw(box) {
    const spec = JSON.parse(box.querySelector("script").textContent);
    const room = box.clientWidth - 16;
    if (room > 0 && room < 660) {
      narrow(spec, room);
      spec.config.legend.layout = { bottom: { direction: "vertical" } };
      if (spec.width) {
        spec.width = room;
        spec.autosize = { type: "fit-x", contains: "padding" };
      }
    }
    const live = box.appendChild(document.createElement("div"));
    box.view = (await vegaEmbed(live, spec, { renderer: "canvas", actions: false })).view;
    box.classList.add("live");
  }

  window.addEventListener("DOMContentLoaded", async () => {
    for (const box of document.querySelectorAll(".morpho-chart")) {
      await draw(box).catch((error) => console.error(error));
    }
  });
})();
