// The result as clusters with their members, in the input's units or as they were clustered.

const { axis: input, summary } = content;
const [ONE, MANY] = input.isTime ? ["series", "series"] : ["sample", "samples"];
const PALETTE = [
  "#1f66b0",
  "#d9661f",
  "#1d8f6b",
  "#b83a73",
  "#7553b8",
  "#a67c00",
  "#1793b0",
  "#c93b35",
  "#64871f",
  "#8a5a44",
  "#52617a",
  "#c060c0",
];
const FEW = PALETTE.length; // more clusters share one colour, and get small cards
const isSmallData = content.samples <= content.smallData;

const asRead = unpacked(content.values);
const asClustered = content.clustered && unpacked(content.clustered);
const filledBits = unpacked(content.filled);

// For each channel, the points at which a sample's gaps were filled. The mask has eight points a byte.
function gapsOf(row) {
  const [, channels, points] = content.values.shape;
  const isSet = (bit) => (filledBits[bit >> 3] >> (7 - (bit & 7))) & 1;
  return range(channels).map((channel) =>
    filledBits.length
      ? range(points).filter((point) => isSet((row * channels + channel) * points + point))
      : [],
  );
}

// Each point's `measure` over some series, of which some may have ended.
const pointwise = (series, measure) =>
  range(series[0]?.length ?? 0).map((point) => measure(finite(series.map((values) => values[point]))));

function quantile(numbers, share) {
  const sorted = Float64Array.from(numbers).sort();
  const place = share * (sorted.length - 1);
  const [below, above] = [sorted[Math.floor(place)], sorted[Math.ceil(place)]];
  return below + (above - below) * (place % 1);
}

function deviation(numbers) {
  const centre = mean(numbers);
  return Math.sqrt(mean(Array.from(numbers, (value) => (value - centre) ** 2)));
}

// What the bold line is. A centroid in z-scores or slopes has no place of its own among the input's values.
function centreKind(isAsRead) {
  if (!isAsRead || !asClustered) return "centroid";
  if (content.isOfSlopes || !input.isTime) return "mean";
  return content.units === "input" ? "centroid" : "rescaled";
}

function centreOf(centroid, series, kind) {
  const means = pointwise(series, mean);
  if (kind === "mean") return series.length ? means : Array.from(centroid, () => NaN);
  // An attribute of weight zero is NaN in a centroid.
  if (kind === "centroid")
    return Array.from(centroid, (value, point) => (isNaN(value) ? means[point] : value));
  const [level, spread] = [mean(series.map(mean)), mean(series.map(deviation))];
  return Array.from(centroid, (value) => level + value * spread);
}

// Members are sorted from the most typical to the most outlying. `values` and `centre` go by channel.
function clustersOf(fit, isAsRead) {
  const { rows = [], distances, ...others } = fit.members ?? {};
  const [labels, agreement, masses] = ["labels", "agreement", "masses"].map((name) =>
    others[name] ? unpacked(others[name]) : [],
  );
  const members = rows
    .map((row, index) => ({
      id: content.ids[row],
      label: labels[index],
      distance: distances[index],
      agreement: agreement[index],
      values: (isAsRead ? asRead : (asClustered ?? asRead))[row],
      gaps: gapsOf(row).map((gaps) => (content.isResampled && !isAsRead ? [] : gaps)),
    }))
    .sort((one, other) => one.distance - other.distance);
  const [spreads, total, kind] = [unpacked(fit.spreads), sum(fit.counts), centreKind(isAsRead)];
  return unpacked(fit.centroids).map((centroid, label) => {
    const own = members.filter((member) => member.label === label);
    const [size, isWhole] = [fit.counts[label], own.length === fit.counts[label]];
    // The nearest and the three farthest were not drawn by chance, so they stay out of a sample's figures.
    const fair = isWhole || own.length < 8 ? own : own.slice(1, -3);
    const series = (channel) => fair.map((member) => member.values[channel]);
    return {
      label,
      name: `Cluster ${label}`,
      colour: PALETTE[fit.k <= FEW ? label : 0],
      size,
      share: size / total,
      weightShare: masses[label] / sum(masses),
      spread: spreads[label],
      members: own,
      fair,
      isWhole,
      centre: centroid.map((values, channel) => centreOf(values, series(channel), kind)),
    };
  });
}

function detailOf({ distance, agreement, gaps }) {
  const filled = sum(gaps.map((points) => points.length));
  const parts = [
    `distance ${number(distance)}`,
    agreement >= 0 && `${percent(agreement)} of the voters agree`,
    filled && `${counted(filled, "gap")} filled`,
  ];
  return parts.filter(Boolean).join(" · ");
}
