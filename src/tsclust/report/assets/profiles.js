// Attribute tables: each cluster's means, and how far they lie from the overall ones in standard deviations.

const MOST_PROFILE_ROWS = 300;

function profileOf(packed) {
  if (!packed) return null;
  return Object.fromEntries(Object.entries(packed).map(([name, array]) => [name, unpacked(array)]));
}

// Every attribute with each cluster's mean and `departure`, and in a prediction with the fit's means.
function attributesOf(clusters, profile, fitted) {
  return Array.from(profile.overallMeans, (overall, column) => {
    const values = clusters.map(({ label }) => profile.means[label][column]);
    const spread = profile.overallDeviations[column];
    const isConstant = !(spread > Math.abs(overall) * 1e-13);
    const departures = values.map((value) => (isConstant ? 0 : (value - overall) / spread || 0));
    const step = isConstant ? 0 : Math.max(Math.min(spread, span([values]) || spread), spread / 4) / 20;
    const dust = extent([values.map(Math.abs)])[1] * 1e-14; // what rounding leaves of a zero
    const name = content.attributes[column] ?? `attribute ${column}`;
    const isShare = Object.keys(summary.categories ?? {}).some((category) => name.startsWith(`${category}=`));
    const format = (value) => (isShare && value >= 0 ? percent(value) : written(value, 3, step));
    const text = (value) => format(Math.abs(value) < dust ? 0 : value);
    return {
      key: `attribute-${column}`,
      name,
      column,
      step,
      text,
      overall,
      spread,
      departures,
      valueOf: ({ label }) => values[label],
      deviationOf: ({ label }) => profile.deviations[label]?.[column],
      fitValueOf: fitted && (({ label }) => fitted.means[label][column]),
      fitOverall: fitted?.overallMeans[column],
    };
  });
}

function departureTip(attribute, cluster) {
  const { text, departures, deviationOf, fitValueOf } = attribute;
  const departure = departures[cluster.label];
  const within = deviationOf(cluster) >= 0 ? ` (standard deviation ${number(deviationOf(cluster))})` : "";
  return [
    attribute.name,
    `${cluster.name}: ${text(attribute.valueOf(cluster))}${within}`,
    `Overall: ${text(attribute.overall)} (standard deviation ${number(attribute.spread)})`,
    `${Math.abs(departure).toFixed(2)} standard deviations ${departure < 0 ? "below" : "above"}`,
    fitValueOf && `At the fit: ${text(fitValueOf(cluster))}; overall ${text(attribute.fitOverall)}`,
  ];
}

// The name of the profile that a view shows of a fit.
const profileKind = (fit, view) => [view.profile, "all", "estimate"].find((name) => fit.profiles[name]);

function profiles(clusters, view, fit) {
  const kind = profileKind(fit, view);
  const fitted = profileOf(fit.profiles[`fit_${kind}`] ?? fit.profiles.fit_all);
  const attributes = attributesOf(clusters, profileOf(fit.profiles[kind]), fitted);
  const reach = Math.min(3, extent(attributes.map(({ departures }) => departures.map(Math.abs)))[1] || 1);
  const strength = (departure) => Math.min(Math.abs(departure) / reach, 1);
  const highest = (measure, count) =>
    attributes
      .map((attribute) => [attribute.key === view.order ? Infinity : measure(attribute) || 0, attribute])
      .sort(([one], [other]) => other - one)
      .slice(0, count)
      .map(([, attribute]) => attribute);

  function bar(departure) {
    const width = 50 * strength(departure);
    const [start, side] = departure < 0 ? [50 - width, "below"] : [50, "above"];
    const style = `left: ${start}%; width: ${width}%; background: rgb(var(--${side}))`;
    return html("div", { class: "departure" }, html("i", { style }), html("i", { class: "middle" }));
  }

  function figure(cluster, size) {
    const columns = [
      ["Attribute", ({ name }) => name],
      [size === SIZES.small ? "" : "lower · higher", ({ departures }) => bar(departures[cluster.label])],
      [content.isPrediction ? "Now" : "Here", ({ text, valueOf }) => text(valueOf(cluster))],
      fitted && ["At the fit", ({ text, fitValueOf }) => text(fitValueOf(cluster))],
      size === SIZES.large && ["Std. dev.", ({ deviationOf }) => number(deviationOf(cluster))],
      !(size === SIZES.small && fitted) && [
        content.isPrediction ? "Overall now" : "Overall",
        ({ text, overall }) => text(overall),
      ],
    ].filter(Boolean);
    const rows = highest(({ departures }) => Math.abs(departures[cluster.label]), size.attributes).map(
      (attribute) =>
        tableRow(
          columns.map(([, cell]) => cell(attribute)),
          "td",
          tipped(() => departureTip(attribute, cluster)),
        ),
    );
    const titles = columns.map(([title]) => title);
    return { elements: html("div", { class: "profile" }, table(titles, rows)), emphasise() {} };
  }

  // The attributes on which a member differs most from its cluster come first.
  function valuesOf(member, cluster) {
    const place = ({ column }) => [column % input.channelCount, Math.floor(column / input.channelCount)];
    const own = (attribute, [channel, point] = place(attribute)) => member.values[channel]?.[point];
    const isGap = (attribute, [channel, point] = place(attribute)) => member.gaps[channel]?.includes(point);
    const oddness = (each) => each.spread && Math.abs(own(each) - each.valueOf(cluster)) / each.spread;
    const rows = highest(oddness, MOST_PROFILE_ROWS).map((attribute) =>
      tableRow([
        attribute.name,
        reading(own(attribute), attribute.step) + (isGap(attribute) ? " (filled)" : ""),
        attribute.text(attribute.valueOf(cluster)),
      ]),
    );
    return table(["Attribute", "Value", "Cluster’s mean"], rows);
  }

  const words = [
    kind === "estimate" ? "Centroids" : "Means",
    kind === "inliers" && " without the outliers",
    ", where each cluster lies farthest from the overall mean. ",
    `The longest bar is ${reach.toFixed(1)} standard deviations${reach < 3 ? "" : " or more"}.`,
  ];
  return {
    figure,
    valuesOf,
    overlay: (chosen) => heatMap(attributes, chosen, strength, 12),
    overview: (shown) => heatMap(attributes, shown, strength, 24),
    measures: attributes,
    key: () => hint(words),
    guide: advice("Click or tap an id to see its values."),
  };
}
