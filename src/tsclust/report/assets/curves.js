// Time series: each cluster's centroid over its members, in a chart a channel.
//
// `curves` and `profiles` return the same things: a card's `figure`, the `valuesOf` a member, an `overlay` of
// some clusters, the `measures` by which clusters can be sorted, a `key` to the figures, and a `guide`.

const CENTRE_WORDS = {
  centroid: setting("cluster.centroid") === "medoid" ? "medoid, a real member" : "centroid",
  rescaled: "centroid, put at its members’ average level and spread",
  mean: "members’ mean",
};

// Evenly from the most typical to the most outlying.
const spaced = (members, count) =>
  members.length <= count
    ? members
    : range(count).map((index) => members[Math.round((index * (members.length - 1)) / (count - 1))]);

function bandOf(series) {
  const edge = (share) => (values) => (values.length >= 5 ? quantile(values, share) : NaN);
  return [0.1, 0.9].map((share) => pointwise(series, edge(share)));
}

function curves(clusters, { isAsRead, isShared, channel: only }) {
  const resampled = content.isResampled && !isAsRead;
  const points = clusters[0].centre[0].length;
  const axis = resampled
    ? countingAxis("% of each series’ length", (point) => (100 * point) / (points - 1), "%")
    : inputAxis(input);
  const units = isAsRead || content.units === "input" ? "" : content.units;
  const channels = range(input.channels.length).filter((channel) => only === "all" || channel === only);
  const titleOf = (channel) => [input.channels[channel], units].filter(Boolean).join(", ");
  const drawnOf = ({ members, isWhole }, { all, sample }) =>
    isWhole && members.length <= all ? members : spaced(members, sample);
  const hasBand = clusters.some((cluster) => drawnOf(cluster, sizeFor(clusters)).length < cluster.size);

  function centreLine(cluster, channel) {
    const values = cluster.centre[channel];
    const { name, colour } = cluster;
    const line = { values, kind: "bold", name, colour, hasDots: values.length < 2 };
    if (!content.isResampled || resampled || centreKind(isAsRead) === "mean" || !cluster.fair.length)
      return line;
    const lengths = cluster.fair.map((member) => member.values[channel].findLastIndex(Number.isFinite));
    return { ...line, stretch: quantile(lengths, 0.5) / (values.length - 1) };
  }

  const memberLine = (member, channel, kind) => ({
    member,
    values: member.values[channel],
    kind,
    name: member.id,
    detail: detailOf(member),
    gaps: isSmallData || kind === "focus" ? member.gaps[channel] : null,
    hasDots: points < 2,
  });

  // The shared scale is that of the inliers. An outlier far beyond it would flatten every other curve.
  const usual = clusters.flatMap((cluster) => [
    cluster.centre,
    ...drawnOf(cluster, sizeFor(clusters)).flatMap(({ values, isOutlier }) => (isOutlier ? [] : [values])),
  ]);
  const limits = input.channels.map((_, channel) => extent(usual.map((each) => each[channel])));
  const isBeyond = ({ values, isOutlier }) =>
    isOutlier &&
    channels.some((channel) => span([values[channel], limits[channel]]) > 2 * span([limits[channel]]));

  function charts(width, { ratio, hasTitle, columns = 1 }, chartOf) {
    const height = Math.round(Math.max(120, Math.min(width * ratio, 420) * (channels.length > 1 ? 0.6 : 1)));
    return channels.map((channel) =>
      lineChart({
        axis:
          hasTitle && channels.indexOf(channel) >= channels.length - columns ? axis : { ...axis, title: "" },
        title: titleOf(channel),
        width,
        height,
        ...chartOf(channel),
      }),
    );
  }

  function figure(cluster, size, hold) {
    const drawn = drawnOf(cluster, size);
    const members = drawn.filter((member) => !(isShared && isBeyond(member)));
    const bands = input.channels.map(
      (_, channel) =>
        drawn.length < cluster.size && bandOf(cluster.fair.map((member) => member.values[channel])),
    );
    let focus;
    const box = sized((width) =>
      charts(width, size, (channel) => ({
        lines: [
          ...members.map((member) => memberLine(member, channel, "member")),
          centreLine(cluster, channel),
          ...(focus ? [memberLine(focus, channel, "focus")] : []),
        ],
        band: bands[channel],
        limits: isShared && size !== SIZES.large ? limits[channel] : undefined,
        choose: (line) => hold(line?.member),
      })),
    );
    const beyond = drawn.length - members.length;
    return {
      elements: [box, beyond > 0 && hint(`${counted(beyond, "outlier")} beyond this scale, not drawn.`)],
      emphasise(member) {
        if (member === focus) return;
        focus = member;
        box.redraw();
      },
    };
  }

  function valuesOf({ values, gaps }) {
    const steps = values.map((series) => span([series]) / 100);
    const cell = (point) => (channel) =>
      reading(values[channel][point], steps[channel]) + (gaps[channel].includes(point) ? " (filled)" : "");
    const rows = range(values[0].length).map((point) =>
      tableRow([axis.label(point), ...channels.map(cell(point))]),
    );
    return table(["", ...channels.map((channel) => titleOf(channel) || "Value")], rows);
  }

  function overlay(chosen) {
    const lines = (channel) =>
      chosen.map((cluster, index) => ({
        ...centreLine(cluster, channel),
        colour: clusters.length <= FEW ? cluster.colour : colourOf(index),
        dashes: DASHES[index % DASHES.length],
        mark: `${cluster.label}`,
      }));

    function draw(width) {
      const columns = Math.max(1, Math.min(channels.length, Math.floor(width / 280), 3));
      const size = { ratio: columns > 1 ? 0.85 : 0.42, hasTitle: true, columns };
      const drawn = charts(width / columns, size, (channel) => ({ lines: lines(channel) }));
      return html("div", { style: `display: grid; grid-template-columns: repeat(${columns}, 1fr)` }, drawn);
    }

    return [legend(lines(0)), sized(draw)];
  }

  const measures = input.channels.flatMap((name, channel) =>
    Object.entries({ Mean: mean, Peak: (values) => extent([values])[1] }).map(([words, measure]) => ({
      key: `${words.toLowerCase()}-${channel}`,
      name: `${words} of ${name || "the curve"}`,
      valueOf: ({ centre }) => measure(centre[channel]),
    })),
  );

  const bandWords = `the middle 80% of ${clusters.every(({ isWhole }) => isWhole) ? "all members" : "a sample"}`;
  const key = (colour = "var(--muted)") =>
    legend([
      { colour, kind: "bold", name: CENTRE_WORDS[centreKind(isAsRead)] },
      { colour, kind: "member", name: hasBand ? "a sample of the members" : "a member" },
      hasBand && { colour, kind: "band", name: bandWords },
      isSmallData && filledBits.length > 0 && !resampled && { colour, kind: "gap", name: "a filled gap" },
    ]);
  const guide = [
    content.isRetimed &&
      centreKind(isAsRead) !== "mean" &&
      hint("This distance lets time shift, so the typical curve is drawn at its members’ average timing."),
    advice(
      "Click or tap a line or an id to hold it and see its values. The arrow keys step through a chart.",
    ),
  ];
  return { figure, valuesOf, overlay, measures, key, guide };
}
