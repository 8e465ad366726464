// Time series: each cluster's centroid over its members, in a chart a channel.

const CENTRE_WORDS = {
  centroid: "centroid",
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

function curves(clusters, { isAsRead, isShared }) {
  const resampled = content.isResampled && !isAsRead;
  const points = clusters[0].centre[0].length;
  const axis = resampled
    ? countingAxis("% of each series’ length", (point) => (100 * point) / (points - 1), "%")
    : inputAxis(input);
  const units = isAsRead || content.units === "input" ? "" : content.units;
  const titleOf = (channel) => [input.channels[channel], units].filter(Boolean).join(", ");
  const drawnOf = ({ members, isWhole }, { all, sample }) =>
    isWhole && members.length <= all ? members : spaced(members, sample);
  const hasBand = clusters.some((cluster) => drawnOf(cluster, sizeFor(clusters)).length < cluster.size);

  const axisAt = (isTitled) => (isTitled ? axis : { ...axis, title: "" });

  function centreLine(cluster, channel) {
    const values = cluster.centre[channel];
    const line = {
      values,
      kind: "bold",
      name: cluster.name,
      colour: cluster.colour,
      hasDots: values.length < 2,
    };
    if (!content.isResampled || resampled || centreKind(isAsRead) === "mean" || !cluster.fair.length)
      return line;
    const lengths = cluster.fair.map((member) => member.values[channel].findLastIndex(Number.isFinite));
    return { ...line, stretch: quantile(lengths, 0.5) / (values.length - 1) };
  }

  const memberLine = (member, channel, hasGaps) => ({
    values: member.values[channel],
    kind: "member",
    name: member.id,
    detail: detailOf(member),
    gaps: hasGaps ? member.gaps[channel] : null,
    hasDots: points < 2,
  });

  const drawn = clusters.flatMap((cluster) => [
    cluster.centre,
    ...drawnOf(cluster, sizeFor(clusters)).map(({ values }) => values),
  ]);
  const sharedLimits = input.channels.map((_, channel) => extent(drawn.map((each) => each[channel])));

  function figure(cluster, size) {
    const { width, height } = size;
    const members = drawnOf(cluster, size);
    const charts = input.channels.slice(0, size.channels).map((_, channel, { length }) => {
      return lineChart({
        lines: [
          ...members.map((member) => memberLine(member, channel, isSmallData)),
          centreLine(cluster, channel),
        ],
        band: members.length < cluster.size && bandOf(cluster.fair.map((member) => member.values[channel])),
        limits: isShared && size !== SIZES.large ? sharedLimits[channel] : undefined,
        axis: axisAt(channel === length - 1 && size !== SIZES.small),
        title: titleOf(channel),
        width,
        height: input.channels.length > 1 ? height * 0.62 : height,
      });
    });
    const emphasise = (member) =>
      charts.forEach((chart, channel) => chart.emphasise(member && memberLine(member, channel, true)));
    return { elements: charts, emphasise };
  }

  const overview = () =>
    input.channels.slice(0, SIZES.small.channels).map((_, channel, { length }) =>
      lineChart({
        lines: clusters.map((cluster) => centreLine(cluster, channel)),
        axis: axisAt(channel === length - 1),
        title: titleOf(channel),
        width: 700,
        height: input.channels.length > 1 ? 170 : 270,
      }),
    );

  const key = (kind, words) => html("span", { class: "key" }, html("i", { class: kind }), words);
  const guide = [
    key("bold", CENTRE_WORDS[centreKind(isAsRead)]),
    key("member", hasBand ? "a sample of the members" : "a member"),
    hasBand &&
      key(
        "band",
        `the middle 80% of ${clusters.every(({ isWhole }) => isWhole) ? "all members" : "a sample"}`,
      ),
    isSmallData && filledBits.length > 0 && !resampled && key("gap", "a filled gap"),
    "Point at a line or an id to single it out.",
    content.isRetimed &&
      centreKind(isAsRead) !== "mean" &&
      " This distance lets time shift, so the typical curve is drawn at its members’ average timing.",
  ];
  return { figure, guide, overview: clusters.length <= FEW && ["The clusters side by side", overview()] };
}
