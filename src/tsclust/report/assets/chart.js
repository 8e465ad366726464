// A line chart in SVG. Hovering names the nearest line.
//
// A line has `values`, a `kind` (its CSS class) and a `name`. It may have a `colour`, a `detail` for the
// tooltip, `gaps` (the points that were filled in), `hasDots`, and a `stretch` that widens its steps.

function padded([least, greatest], share) {
  if (!(least <= greatest)) return [0, 1];
  const margin = least < greatest ? (greatest - least) * share : Math.abs(least) / 10 || 1;
  return [least >= 0 && least < greatest ? Math.max(least - margin, 0) : least - margin, greatest + margin];
}

function lineChart({ lines, axis, title, band, limits, width = 560, height = 260 }) {
  const [low, high] = padded(
    extent([limits ?? [], ...(band || []), ...lines.map((line) => line.values)]),
    0.05,
  );
  const points = extent([lines.map((line) => (line.values.length - 1) * (line.stretch ?? 1) + 1)])[1];
  const [first, last] = points > 1 ? [axis.at(0), axis.at(points - 1)] : [axis.at(0) - 1, axis.at(0) + 1];
  const levels = roundTicks(low, high, Math.max(4, height / 55));
  const left = Math.max(32, ...levels.map(([, label]) => 12 + 7 * label.length));
  const [right, top, bottom] = [width - 20, title ? 24 : 8, height - (axis.title ? 38 : 22)];
  const across = (position) => left + ((position - first) / (last - first)) * (right - left);
  const x = (line, point) => across(axis.at(point * (line.stretch ?? 1)));
  const y = (value) => bottom - ((value - low) / (high - low)) * (bottom - top);
  const place = (line, point) => `${x(line, point).toFixed(1)},${y(line.values[point]).toFixed(1)}`;
  const known = (line) => range(line.values.length).filter((point) => Number.isFinite(line.values[point]));
  const trace = (line) =>
    known(line)
      .map((point) =>
        Number.isFinite(line.values[point - 1]) ? `L${place(line, point)}` : `M${place(line, point)}h0`,
      )
      .join("");
  const dot = (line, kind, r) => (point) =>
    svg("circle", { class: kind, r, cx: x(line, point), cy: y(line.values[point]) });

  function drawn(line, kind = line.kind) {
    const d = trace(line);
    return svg(
      "g",
      { style: line.colour && `--colour: ${line.colour}`, class: kind === "focus" && kind },
      kind === "bold" && svg("path", { d, class: "halo" }),
      svg("path", { d, class: kind }),
      line.hasDots && known(line).map(dot(line, "dot", 3)),
      line.gaps?.map(dot(line, "gap", kind === "focus" ? 3.5 : 2.2)),
    );
  }

  function shaded([lower, upper]) {
    const edge = (values) => known({ values }).map((point) => place({ values }, point));
    return svg("polygon", { class: "band", points: [...edge(lower), ...edge(upper).reverse()].join(" ") });
  }

  function nearest(event) {
    const mouse = new DOMPoint(event.clientX, event.clientY).matrixTransform(chart.getScreenCTM().inverse());
    let best = { distance: 40 };
    for (const line of lines) {
      for (const point of known(line)) {
        const distance = Math.hypot(x(line, point) - mouse.x, y(line.values[point]) - mouse.y);
        if (distance < best.distance) best = { distance, line, point };
      }
    }
    return best;
  }

  function pointermove(event) {
    const { line, point } = nearest(event);
    chart.emphasise(line);
    if (!line) return hideTip();
    focus.append(dot(line, "dot", 4)(point));
    const mark = line.gaps?.includes(point) ? " (a filled gap)" : "";
    const words = `${axis.label(point * (line.stretch ?? 1))}: ${reading(line.values[point])}${mark}`;
    showTip(event, [line.name, words, line.detail]);
  }

  const focus = svg("g");
  const label = (x, y, anchor, text, kind) => svg("text", { x, y, "text-anchor": anchor, class: kind }, text);
  const chart = svg(
    "svg",
    {
      class: band ? "chart banded" : "chart",
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "aria-label": title || "chart",
      pointermove,
    },
    levels.map(([value, text]) => [
      svg("path", { class: "grid", d: `M${left},${y(value)}H${right}` }),
      label(left - 7, y(value) + 4, "end", text),
    ]),
    svg("path", { class: "axis", d: `M${left},${bottom}H${right}` }),
    axis
      .ticks(first, last, Math.max(3, width / 80))
      .map(([position, text]) => [
        svg("path", { class: "axis", d: `M${across(position)},${bottom}v4` }),
        label(across(position), bottom + 17, "middle", text),
      ]),
    axis.title && label((left + right) / 2, height - 4, "middle", axis.title),
    title && label(0, 12, "start", title, "title"),
    band && shaded(band),
    lines.map((line) => drawn(line)),
    focus,
  );
  chart.emphasise = (line) => fill(focus, line && drawn(line, "focus"));
  chart.addEventListener("pointerleave", () => (chart.emphasise(), hideTip()));
  return chart;
}
