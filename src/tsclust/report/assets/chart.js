// A line chart in SVG, and its legend. Pointing names the nearest line, and a click hands it to `choose`.
//
// A line has `values`, a `kind` (its CSS class) and a `name`. It may have a `colour`, `dashes`, a `mark` that
// is written on it, a `detail` for the tooltip, `gaps` (the points that were filled in), `hasDots`, and a
// `stretch` that widens its steps.

const DASHES = [null, "9 6", "1 6", "16 6 2 6", "4 6", "20 7"];
const REACH = 30; // pixels, within which the pointer finds a line

const styleOf = ({ colour }) => colour && `--colour: ${colour}`;
const label = (x, y, anchor, text, kind) => svg("text", { x, y, "text-anchor": anchor, class: kind }, text);
const canvas = (width, height, attributes, ...children) =>
  svg("svg", { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", ...attributes }, children);

function pointerIn(chart, { clientX, clientY }) {
  return new DOMPoint(clientX, clientY).matrixTransform(chart.getScreenCTM().inverse());
}

function legend(lines) {
  const swatch = ({ kind, dashes }) => {
    if (kind === "band" || kind === "area") return svg("path", { class: kind, d: "M0,0H40V12H0z" });
    if (kind === "gap" || kind === "ring") return svg("circle", { class: kind, cx: 30, cy: 6, r: 4 });
    return svg("path", { class: kind, d: "M2,6H38", "stroke-dasharray": dashes });
  };
  const entry = (line) =>
    html("span", { style: styleOf(line) }, canvas(40, 12, { "aria-hidden": true }, swatch(line)), line.name);
  return html("div", { class: "legend" }, lines.filter(Boolean).map(entry));
}

function padded([least, greatest], share) {
  if (!(least <= greatest)) return [0, 1];
  const margin = least < greatest ? (greatest - least) * share : Math.abs(least) / 10 || 1;
  return [least >= 0 && least < greatest ? Math.max(least - margin, 0) : least - margin, greatest + margin];
}

// How far a point lies from the segment between two others, and at what share of it the nearest place is.
function fromSegment({ x, y }, [startX, startY], [endX, endY]) {
  const [width, height] = [endX - startX, endY - startY];
  const along = ((x - startX) * width + (y - startY) * height) / (width ** 2 + height ** 2) || 0;
  const share = Math.min(Math.max(along, 0), 1);
  return [Math.hypot(startX + share * width - x, startY + share * height - y), share];
}

function lineChart({ lines, axis, title, band, limits, width, height, choose }) {
  const [low, high] = padded(
    extent([limits ?? [], ...(band || []), ...lines.map((line) => line.values)]),
    0.05,
  );
  const points = extent([lines.map((line) => (line.values.length - 1) * (line.stretch ?? 1) + 1)])[1];
  const [first, last] = points > 1 ? [axis.at(0), axis.at(points - 1)] : [axis.at(0) - 1, axis.at(0) + 1];
  const levels = roundTicks(low, high, Math.max(3, height / 50));
  const left = Math.max(32, ...levels.map(([, text]) => 12 + 7 * text.length));
  const [right, top, bottom] = [width - 20, title ? 24 : 8, height - (axis.title ? 38 : 22)];
  const across = (position) => left + ((position - first) / (last - first)) * (right - left);
  // A stretched line was resampled, so its points are evenly spaced in time even if the axis's are not.
  const evenly = ({ values: { length }, stretch }, point) =>
    axis.at(0) + ((axis.at((length - 1) * stretch) - axis.at(0)) * point) / (length - 1);
  const x = (line, point) => across(line.stretch ? evenly(line, point) : axis.at(point));
  const y = (value) => bottom - ((value - low) / (high - low)) * (bottom - top);
  const pixel = (line, point) => [x(line, point), y(line.values[point])];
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

  function drawn(line) {
    const { kind } = line;
    if (kind === "ring") return known(line).map(dot(line, kind, 7));
    const d = trace(line);
    return svg(
      "g",
      { style: styleOf(line) },
      kind === "bold" && !line.mark && svg("path", { d, class: "halo" }),
      svg("path", { d, class: kind, "stroke-dasharray": line.dashes }),
      line.hasDots && known(line).map(dot(line, "dot", 3)),
      line.gaps?.map(dot(line, "gap", kind === "focus" ? 3.5 : 2.2)),
    );
  }

  // Each mark has a place of its own along the axis, so that none covers another.
  function marked(line, index, { length }) {
    const shown = known(line);
    if (!shown.length) return null;
    const [markX, markY] = pixel(line, shown[Math.floor(((index + 0.5) / length) * shown.length)]);
    const ring = svg("circle", { class: "gap", r: 9, cx: markX, cy: markY });
    return svg("g", { style: styleOf(line) }, ring, label(markX, markY + 4, "middle", line.mark, "title"));
  }

  function shaded([lower, upper]) {
    const edge = (values) => known({ values }).map((point) => place({ values }, point));
    return svg("polygon", { class: "band", points: [...edge(lower), ...edge(upper).reverse()].join(" ") });
  }

  // A line that is held wins over its close neighbours, so that it can be read from end to end.
  function nearest(event) {
    const pointer = pointerIn(chart, event);
    let best = { distance: REACH };
    for (const line of lines) {
      for (const point of known(line)) {
        const next = Number.isFinite(line.values[point + 1]) ? point + 1 : point;
        if (x(line, point) > pointer.x + REACH || x(line, next) < pointer.x - REACH) continue;
        const [length, share] = fromSegment(pointer, pixel(line, point), pixel(line, next));
        const distance = length - (line.kind === "focus" ? 5 : 0);
        if (distance < best.distance) best = { distance, line, point: share > 0.5 ? next : point };
      }
    }
    return best;
  }

  function pointAt(event) {
    const { line, point } = nearest(event);
    fill(pointed, line && [drawn({ ...line, kind: "pointed" }), dot(line, "dot", 4)(point)]);
    if (!line) return null;
    const mark = line.gaps?.includes(point) ? " (a filled gap)" : "";
    const value = reading(line.values[point], (high - low) / 100);
    return [line.name, `${axis.label(point * (line.stretch ?? 1))}: ${value}${mark}`, line.detail];
  }

  const pointed = svg("g");
  const chart = canvas(
    width,
    height,
    {
      class: band ? "chart banded" : "chart",
      "aria-label": title || "chart",
      click: choose && ((event) => choose(nearest(event).line)),
      ...tipped(pointAt),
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
    lines.map(drawn),
    lines.filter(({ mark }) => mark).map(marked),
    pointed,
  );
  chart.addEventListener("pointerleave", () => fill(pointed));
  return chart;
}
