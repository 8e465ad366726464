// Sorts and filters the clusters by a measure, which has a `key`, a `name` and a `valueOf(cluster)`.

function measuresOf({ clusters, drawing }) {
  const general = [
    { key: "size", name: "Size", valueOf: ({ size }) => size },
    { key: "spread", name: "Mean distance", valueOf: ({ spread }) => spread },
    { key: "stability", name: "Stability", valueOf: ({ stability }) => stability },
    {
      key: "growth",
      name: "Growth since the fit, in points",
      valueOf: ({ share, fitShare }) => 100 * (share - fitShare),
    },
  ];
  return [
    ...general.filter(({ valueOf }) => finite(clusters.map(valueOf)).length),
    ...describedMeasures(),
    ...drawing.measures,
  ];
}

const chosenMeasure = () => measuresOf(scene).find(({ key }) => key === view.order);

// A cluster without a value comes last, and passes no filter.
function ordered({ clusters, tree }) {
  if (view.order === "tree") return tree.leaves.map((label) => clusters[label]);
  if (!chosenMeasure()) return clusters;
  const { valueOf } = chosenMeasure();
  const { least, most, isFalling } = view;
  const passes = (value) => (least === "" || value >= +least) && (most === "" || value <= +most);
  const rank = (value) => (Number.isFinite(value) ? (isFalling ? -value : value) : Infinity);
  return clusters
    .filter((cluster) => passes(valueOf(cluster)))
    .sort((one, other) => rank(valueOf(one)) - rank(valueOf(other)));
}

function rankingPanel(clusters) {
  const measure = chosenMeasure();
  if (!measure) return null;
  const values = scene.clusters.map(measure.valueOf);
  const [low, high] = extent([values, [0]]);
  const text = measure.text ?? ((value) => written(value, 3, span([values]) / 50));
  const row = (cluster) => ({
    ...cluster,
    share: (values[cluster.label] - low) / (high - low),
    words: text(values[cluster.label]),
  });
  return widePanel(
    `Clusters by ${measure.name}`,
    low < 0 && hint(`The bars start at ${text(low)}.`),
    html("div", { class: "scroll tall", id: "ranking" }, bars(clusters.map(row))),
  );
}
