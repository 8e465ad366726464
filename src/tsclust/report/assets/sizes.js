// The clusters' sizes and, in a prediction, how they have changed since the fit.

// Each of `rows` has a `name`, a `share` of the full width and `words`, and may have a `colour`.
function bars(rows) {
  const row = (each) =>
    html(
      "div",
      { class: "bar-row", style: styleOf(each) },
      html("span", {}, each.name),
      html("span", {}, html("i", { class: "bar", style: `width: ${100 * (each.share || 0)}%` })),
      html("span", {}, each.words),
    );
  return html("div", { class: "bars" }, rows.map(row));
}

function sizesPanel(clusters, { counts, drawn }) {
  const [least, most] = extent([counts]);
  if (drawn <= FEW) {
    const widest = extent([clusters.map(({ spread }) => spread)])[1] || 1;
    return panel(
      "Cluster sizes",
      bars(clusters.map((each) => ({ ...each, share: each.size / most, words: sizeWords(each, true) }))),
      drawn <= 6 && [
        html("h3", {}, "Mean distance to the centroid"),
        bars(clusters.map((each) => ({ ...each, share: each.spread / widest, words: number(each.spread) }))),
      ],
    );
  }
  const column = (cluster) =>
    html("i", {
      style: `height: ${(100 * cluster.size) / most}%`,
      click: () => enlarge(cluster),
      ...tipped(() => [cluster.name, sizeWords(cluster)]),
    });
  return panel(
    "Cluster sizes",
    hint(
      `From ${number(least)} to ${counted(most, ONE, MANY)}. `,
      drawn < counts.length ? `These are the first ${drawn} clusters` : "The clusters are",
      " in the order of their cards.",
    ),
    html("div", { class: "columns" }, clusters.map(column)),
  );
}

// The table has every cluster, even those that are not drawn.
function changePanel() {
  if (!summary.against_fit) return null;
  const { shares, mean_distances: distances } = summary.against_fit;
  const growth = (label) => shares[label][1] - shares[label][0];
  const row = (label) =>
    tableRow([
      label,
      ...shares[label].map(percent),
      signed(100 * growth(label)),
      ...distances[label].map(number),
    ]);
  const labels = range(shares.length).sort((one, other) => growth(other) - growth(one));
  const titles = [
    "Cluster",
    "Share at the fit",
    "Share now",
    "Change in points",
    "Distance at the fit",
    "Distance now",
  ];
  return panel(
    "Since the fit",
    hint("The clusters that grew most come first. A distance is the members’ mean distance to the centroid."),
    html("div", { class: "scroll tall", id: "change" }, table(titles, labels.map(row))),
  );
}
