// Attribute tables: how far each cluster lies from the average, by attribute, in standard deviations.

const [ABOVE, BELOW] = ["#c4512b", "#2b6cb0"];
const MAPPED_ATTRIBUTES = 24;

// Every attribute with each cluster's value and `departure`. The spread within clusters is a sample's.
function attributesOf(clusters, names) {
  const shares = clusters.map((cluster) => (cluster.weightShare >= 0 ? cluster.weightShare : cluster.share));
  const average = (values) =>
    sum(finite(values.map((value, index) => value * shares[index]))) /
    sum(shares.filter((_, index) => Number.isFinite(values[index])));
  return input.channels.flatMap((channelName, channel) =>
    range(clusters[0].centre[channel].length).map((point) => {
      const values = clusters.map((cluster) => cluster.centre[channel][point]);
      const overall = average(values);
      const squares = clusters.map(({ fair }, index) =>
        mean(
          (fair.length ? fair.map((member) => member.values[channel][point]) : [values[index]]).map(
            (value) => (value - overall) ** 2,
          ),
        ),
      );
      const spread = Math.sqrt(average(squares));
      const isConstant = !(spread > Math.abs(overall) * 1e-6);
      const departures = values.map((value) => (isConstant ? 0 : (value - overall) / spread || 0));
      const name = names?.[point] ?? `attribute ${point}`;
      const text = (value) => number(Math.abs(value) < spread * 1e-5 ? 0 : value); // undoing a scale leaves dust
      return {
        name: input.channelCount > 1 ? `${name} / ${channelName}` : name,
        textOf: ({ label }) => text(values[label]),
        overall: text(overall),
        departures,
        contrast: average(departures.map((departure) => departure ** 2)),
      };
    }),
  );
}

function departureTip(attribute, cluster) {
  const departure = attribute.departures[cluster.label];
  return tipped(
    attribute.name,
    `${cluster.name}: ${attribute.textOf(cluster)}; overall: ${attribute.overall}`,
    `${Math.abs(departure).toFixed(2)} standard deviations ${departure < 0 ? "below" : "above"}`,
  );
}

const clipped = (name) => html("span", { class: "clipped", title: name }, name);

function profiles(clusters, { isAsRead }) {
  const attributes = attributesOf(clusters, content.isResampled && !isAsRead ? null : input.names);
  const reach = Math.min(3, extent(attributes.map(({ departures }) => departures.map(Math.abs)))[1] || 1);
  const strength = (departure) => Math.min(Math.abs(departure) / reach, 1);

  function bar(departure) {
    const width = 50 * strength(departure);
    const [start, colour] = departure < 0 ? [50 - width, BELOW] : [50, ABOVE];
    const style = `margin-left: ${start}%; width: ${width}%; background: ${colour}`;
    return html("div", { class: "departure" }, html("i", { style }));
  }

  function figure(cluster, { attributes: count, width }) {
    const size = (attribute) => Math.abs(attribute.departures[cluster.label]);
    const columns = width > 400 ? 4 : 3;
    const rows = attributes
      .toSorted((one, other) => size(other) - size(one))
      .slice(0, count)
      .map((attribute) => {
        const cells = [
          clipped(attribute.name),
          bar(attribute.departures[cluster.label]),
          attribute.textOf(cluster),
        ];
        return tableRow(
          [...cells, attribute.overall].slice(0, columns),
          "td",
          departureTip(attribute, cluster),
        );
      });
    const titles = ["Attribute", "lower · higher", "Here", "Overall"].slice(0, columns);
    return { elements: html("div", { class: "profile" }, table(titles, rows)), emphasise() {} };
  }

  function heatMap() {
    const shown = attributes
      .toSorted((one, other) => other.contrast - one.contrast)
      .slice(0, MAPPED_ATTRIBUTES);
    const hasText = clusters.length <= 8;
    const cell = (attribute) => (cluster) => {
      const departure = attribute.departures[cluster.label];
      const share = Math.round((hasText ? 62 : 100) * strength(departure));
      const style = `background: color-mix(in srgb, ${departure < 0 ? BELOW : ABOVE} ${share}%, white)`;
      return html("td", { style, ...departureTip(attribute, cluster) }, hasText && attribute.textOf(cluster));
    };
    const every = clusters.length > 30 ? 10 * Math.ceil(clusters.length / 200) : 1;
    const titles = clusters.map(({ label, name }) => (hasText ? name : label % every ? "" : label));
    const rows = shown.map((attribute) =>
      html("tr", {}, html("td", {}, clipped(attribute.name)), clusters.map(cell(attribute))),
    );
    return [
      hint(
        "Red is above the overall average, and blue below. ",
        shown.length < attributes.length &&
          `These ${shown.length} of ${number(attributes.length)} attributes differ most.`,
      ),
      html("div", { class: "map" }, table([hasText ? "" : "Cluster", ...titles], rows)),
    ];
  }

  const guide = `Where each cluster lies farthest from the overall average. The longest bar is ${reach.toFixed(1)} standard deviations${reach < 3 ? "" : " or more"}.`;
  return { figure, guide, overview: ["What sets the clusters apart", heatMap()] };
}
