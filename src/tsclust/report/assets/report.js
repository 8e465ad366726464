// The report's heading, notes and controls.

const METRICS = {
  euclidean: "Euclidean",
  dtw: "Dynamic time warping",
  msm: "Move-split-merge",
  shape: "Shape-based",
  consensus: "Consensus vote",
};
const metricTitle = METRICS[content.metric] ?? content.metric[0].toUpperCase() + content.metric.slice(1);
const STOPS = { stable: "Stable", max_iter: "Still moving", cycle: "At its lowest" };
const setting = (wanted) => content.settings.find(([key]) => key === wanted)?.[1];

// Series that were clustered by shape may differ so much in level that one scale would flatten them all.
function levelsDiffer() {
  const series = content.units === "input" || !input.isTime ? [] : asRead.map(([values]) => values);
  return deviation(series.map(mean)) > 3 * quantile(series.map(deviation), 0.5);
}

const view = {
  k: content.chosen,
  isAsRead: asRead.length > 0,
  isShared: content.chosen <= FEW && !levelsDiffer(),
};

function showFacts(fit) {
  const { silhouette, silhouette_samples: scored } = fit.scores;
  const scale = setting("preprocess.scale") ?? "none";
  const isChosen = fit.k === content.chosen;
  const facts = [
    ["Distance", metricTitle, scale === "none" ? "on unscaled values" : `after ${scale} scaling`],
    silhouette != null && [
      "Silhouette",
      score(silhouette),
      scored < sum(fit.counts)
        ? `of ${counted(scored, ONE, MANY)}; 1 is best`
        : "0 is no separation, 1 is perfect",
    ],
    isChosen && summary.agreement != null && ["Voters’ agreement", percent(summary.agreement), "on average"],
    ["Inertia", number(fit.inertia), "the total that the fit lowers"],
    fit.history.length > 0 && [
      "Fit",
      STOPS[fit.stopReason],
      `after ${counted(fit.history.length - 1, "iteration")}`,
    ],
    summary.against_fit && ["Shares moved", percent(summary.against_fit.share_moved), "since the fit"],
  ];
  fill(
    part("facts"),
    facts
      .filter(Boolean)
      .map(([title, value, more]) =>
        html("div", {}, html("dt", {}, title), html("dd", {}, value), html("dd", { class: "muted" }, more)),
      ),
  );
}

function showNotes(fit) {
  const { filled_values: filled, filled_samples: gappy } = summary.preprocess ?? {};
  const { silhouette, silhouette_by_chance: chance, separation } = fit.scores;
  const [dropped, beyond] = [content.samples - sum(fit.counts), summary.against_fit?.beyond_reach];
  const way = setting("preprocess.missing") === "mean" ? "with the mean" : "by interpolation";
  const named = content.droppedIds.join(", ") + (dropped > content.droppedIds.length ? ", …" : ".");
  const notes = [
    fit.k !== content.chosen &&
      `This is k = ${fit.k}. The best, and the one in labels.csv, is k = ${content.chosen}.`,
    silhouette != null &&
      silhouette <= chance &&
      !(separation > 0) &&
      "The groups are not clearly apart: data without any groups can score as high.",
    summary.sweep?.is_at_an_end &&
      summary.sweep.has_clear_groups &&
      "The best k is at an end of the range, so a better one may lie beyond.",
    !content.isPrediction &&
      fit.stopReason === "max_iter" &&
      "The clusters were still moving. Raise cluster.max_iter to go on.",
    filled &&
      `${counted(filled, "gap")} in ${counted(gappy, ONE, MANY)} ${filled > 1 ? "were" : "was"} filled ${way}.`,
    dropped && `Left out for gaps: ${counted(dropped, ONE, MANY)}, namely ${named}`,
    fit.k === content.chosen &&
      summary.outliers?.flagged &&
      `Flagged as outliers in labels.csv: ${counted(summary.outliers.flagged, ONE, MANY)}.`,
    beyond && `Farther from their centroid than any of its fitted members: ${counted(beyond, ONE, MANY)}.`,
    view.isAsRead &&
      levelsDiffer() &&
      "The series differ widely in level. To compare their shapes, show the values as clustered.",
    input.stride > 1 && `Each point of a curve is the mean of ${input.stride} time steps.`,
    input.channelCount > input.channels.length &&
      `The first ${input.channels.length} of ${input.channelCount} channels are drawn.`,
  ];
  fill(
    part("notes"),
    notes.map((note) => (note ? html("p", { class: "note" }, note) : null)),
  );
}

function showControls() {
  const menu = (title, name, options) =>
    html(
      "label",
      {},
      title,
      html(
        "select",
        { name, change: (event) => show({ [name]: JSON.parse(event.target.value) }) },
        options.map(([value, words]) =>
          html("option", { value: `${value}`, selected: value === view[name] }, words),
        ),
      ),
    );
  const clustered = content.units === "input" ? "resampled" : content.units;
  fill(
    part("controls"),
    content.fits.length > 1 &&
      menu(
        "Clusters",
        "k",
        content.fits.map(({ k }) => [k, k === content.chosen ? `${k} (best)` : k]),
      ),
    asClustered &&
      menu("Values", "isAsRead", [
        [true, "in the input’s units"],
        [false, `as clustered (${clustered})`],
      ]),
    input.isTime &&
      menu("Vertical scale", "isShared", [
        [true, "the same for all"],
        [false, "each cluster’s own"],
      ]),
  );
}

function show(change) {
  Object.assign(view, change);
  const fit = content.fits.find(({ k }) => k === view.k);
  const verb = content.isPrediction ? "assigned to" : "in";
  fill(part("title"), `${counted(sum(fit.counts), ONE, MANY)} ${verb} ${counted(fit.k, "cluster")}`);
  showFacts(fit);
  showNotes(fit);
  showClusters(fit, view);
  showDiagnostics(fit, (k) => (show({ k }), showControls(), part("title").scrollIntoView()));
}

const source = fileName(setting("input.path") ?? "");
document.title = `${source} · tsclust report`;
fill(part("source"), source);
part("closer").addEventListener("click", ({ target }) => target === part("closer") && target.close());
showControls();
showSettings();
show({});
