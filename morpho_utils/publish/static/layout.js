// Rearrange a Vega-Lite specification for a narrow column. Nothing here touches the page.
const morphoLayout = (function () {
  const PHONE = 520, GAP = 10, LETTER = 7, LEAST = 90;

  const children = (view) => view.vconcat || view.concat || (view.spec ? [view.spec] : []);
  const layers = (view) => [view, ...(view.layer ?? []).flatMap(layers)];
  const channels = (view, name) => layers(view).flatMap((layer) => layer.encoding?.[name] ?? []);

  function lines(text, width) {
    const line = new RegExp(`\\S.{0,${Math.floor(width / LETTER)}}(?= |$)|\\S+`, "g");
    return typeof text === "string" ? (text.match(line) ?? text) : text;
  }

  // Put side-by-side views under one another, or in as many columns as stay legible.
  function stack(view, room) {
    if (view.hconcat) {
      view.vconcat = view.hconcat;
      delete view.hconcat;
      // Stacked views share a left edge, so one's labels would push all the others aside.
      for (const y of view.vconcat.flatMap((child) => channels(child, "y"))) {
        if (y.type === "nominal" && y.axis !== null) y.axis = { ...y.axis, orient: "right" };
      }
    }
    if (view.facet?.column && !view.facet.row) {
      view.facet = view.facet.column;
      view.columns = 2;
    }
    if (view.columns) {
      const least = children(view)[0].width > 220 ? 250 : 150;
      view.columns = Math.max(1, Math.min(view.columns, Math.floor(room / least)));
    }
    children(view).forEach((child) => stack(child, room));
  }

  // Let no plot be wider than `most`, shared between columns. A square keeps its proportions,
  // and so does a map, unless its axes have numbers that need the room.
  function limit(view, most, trim) {
    const columns = view.columns || 1;
    for (const child of children(view)) {
      limit(child, (most - GAP * (columns - 1)) / columns, trim / columns);
    }
    const [y] = channels(view, "y");
    if (typeof view.width === "number") {
      const width = Math.floor(Math.max(LEAST, Math.min(view.width, most) - trim));
      if (width < view.width) {
        const isMap = (/^y\d*$/.test(y?.field) && !y.axis?.tickCount) || view.projection;
        if (isMap || view.height === view.width) view.height *= width / view.width;
        for (const { mark } of layers(view)) {
          if (typeof mark?.limit === "number") mark.limit -= view.width - width;
        }
        view.width = width;
      }
      for (const x of channels(view, "x")) if (x.title) x.title = lines(x.title, view.width + 40);
      for (const y of channels(view, "y")) if (y.title) y.title = lines(y.title, view.height + 40 || most);
    }
    if (view.title?.text) view.title.text = lines(view.title.text, most);
    else if (view.title) view.title = lines(view.title, most);
  }

  // Give legends one column, and long labels less room.
  function squeeze(view, room) {
    for (const channel of ["color", "strokeDash", "shape"].flatMap((c) => channels(view, c))) {
      if (channel.field && channel.type !== "quantitative" && channel.legend !== null) {
        channel.legend = { ...channel.legend, columns: 1 };
      }
    }
    for (const y of channels(view, "y")) {
      if (y.axis?.labelLimit) y.axis.labelLimit = Math.min(y.axis.labelLimit, room / 2);
    }
    children(view).forEach((child) => squeeze(child, room));
  }

  // Draw ever tighter layouts until one fits. `draw` takes a specification and gives its width.
  async function fit(original, room, draw) {
    const roomy = room >= PHONE && (await draw(structuredClone(original))) <= room;
    if (roomy) return;
    for (const squeezed of [false, true]) {
      let trim = 0;
      for (let attempt = 0; attempt < 3; attempt++) {
        const spec = structuredClone(original);
        spec.config = { ...spec.config };
        spec.config.legend = { ...spec.config.legend, layout: { bottom: { direction: "vertical" } } };
        stack(spec, room);
        if (squeezed) squeeze(spec, room);
        limit(spec, room - 12, trim);
        const excess = (await draw(spec)) - room;
        if (excess <= 0) return;
        trim += excess + 1;
      }
    }
  }

  return { fit };
})();
