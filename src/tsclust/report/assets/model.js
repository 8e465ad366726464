// The result as clusters with their members, in the input's units or as they were clustered.

const { axis: input, summary } = content;
const ONE = content.calendar ? "period" : input.isTime ? "series" : "sample";
const MANY = ONE === "series" ? ONE : `${ONE}s`;
const FEW = 12; // The style sheet has this many colours. More clusters share one, and get small cards.
const isSmallData = content.samples <= content.smallData;
const setting = (wanted) => content.settings.find(([key]) => key === wanted)?.[1];
const colourOf = (index) =>
  index < FEW ? `var(--colour-${index})` : `hsl(${(index * 137.5) % 360} 50% 52%)`;

const asRead = unpacked(content.values);
const asClustered = content.clustered && unpacked(content.clustered);
const filledBits = unpacked(content.filled);
const drawnFlags = unpacked(content.flags);

// Every sample under the chosen k, by input row, unless there are too many.
const everyone = content.index && {
  ids: content.index.ids,
  labels: unpacked(content.index.labels),
  distances: unpacked(content.index.distances),
  flags: unpacked(content.index.flags),
};

// For each channel, the points at which a sample's gaps were filled. The mask has eight points a byte.
function gapsOf(place) {
  const [, channels, points] = content.values.shape;
  const isSet = (bit) => (filledBits[bit >> 3] >> (7 - (bit & 7))) & 1;
  return range(channels).map((channel) =>
    filledBits.length
      ? range(points).filter((point) => isSet((place * channels + channel) * points + point))
      : [],
  );
}

// Each point's `measure` over some series, of which some may have ended.
const pointwise = (series, measure) =>
  range(series[0]?.length ?? 0).map((point) => measure(finite(series.map((values) => values[point]))));

// What the bold line is. A centroid in z-scores or slopes has no place of its own among the input's values.
function centreKind(isAsRead) {
  if (!isAsRead || !asClustered) return "centroid";
  if (content.isOfSlopes) return "mean";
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

// The drawn members, from the most typical to the most outlying. Their `values` go by channel.
function membersOf(fit, isAsRead) {
  const column = (name) => unpacked(fit.members?.[name]);
  const [labels, distances, agreement] = ["labels", "distances", "agreement"].map(column);
  return Array.from(column("places"), (place, index) => ({
    id: content.ids[place],
    row: content.rows[place],
    label: labels[index],
    distance: distances[index],
    agreement: agreement[index],
    isOutlier: drawnFlags[place] > 0,
    values: (isAsRead ? asRead : (asClustered ?? asRead))[place],
    gaps: gapsOf(place).map((gaps) => (content.isResampled && !isAsRead ? [] : gaps)),
  })).sort((one, other) => one.distance - other.distance);
}

function clustersOf(fit, isAsRead) {
  const members = membersOf(fit, isAsRead);
  const [spreads, centroids, masses] = [fit.spreads, fit.centroids, fit.members?.masses].map(unpacked);
  const [total, mass, kind] = [sum(fit.counts), sum(masses), centreKind(isAsRead)];
  return range(fit.drawn).map((label) => {
    const own = members.filter((member) => member.label === label);
    const [size, isWhole] = [fit.counts[label], own.length === fit.counts[label]];
    // The nearest and the three farthest were not drawn by chance, so they stay out of a sample's figures.
    const fair = isWhole || own.length < 8 ? own : own.slice(1, -3);
    const inliers = fair.filter(({ isOutlier }) => !isOutlier);
    const series = (channel) => (inliers.length ? inliers : fair).map((member) => member.values[channel]);
    return {
      label,
      name: `Cluster ${label}`,
      colour: colourOf(fit.k <= FEW ? label : 0),
      size,
      share: size / total,
      fitShare: summary.against_fit?.shares[label][0],
      weightShare: masses[label] / mass,
      spread: spreads[label],
      stability: fit.scores.cluster_stability?.[label] ?? NaN,
      members: own,
      fair,
      isWhole,
      centre: centroids[label]?.map((values, channel) => centreOf(values, series(channel), kind)),
    };
  });
}

function detailOf({ distance, agreement, isOutlier, gaps = [] }) {
  const filled = sum(gaps.map((points) => points.length));
  const parts = [
    `distance ${number(distance)}`,
    isOutlier && "flagged as an outlier",
    agreement >= 0 && `${percent(agreement)} of the voters agree`,
    filled && `${counted(filled, "gap")} filled`,
  ];
  return parts.filter(Boolean).join(" · ");
}
