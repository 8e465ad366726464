// The report's heading: its title, facts and notes.

const METRICS = {
  euclidean: "Euclidean",
  dtw: "Dynamic time warping",
  msm: "Move-split-merge",
  shape: "Shape-based",
  features: "Convolution features",
  consensus: "Consensus vote",
};
const metricTitle = METRICS[content.metric] ?? content.metric[0].toUpperCase() + content.metric.slice(1);
const STOPS = { stable: "Stable", max_iter: "Still moving", cycle: "At its lowest" };

// Series that were clustered by shape may differ so much in level that one scale would flatten them all.
function levelsDiffer() {
  const series = content.units === "input" || !input.isTime ? [] : asRead.map(([values]) => values);
  return deviation(series.map(mean)) > 3 * quantile(series.map(deviation), 0.5);
}

function showFacts(fit) {
  const { silhouette, silhouette_samples: scored, stability } = fit.scores;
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
    stability != null && ["Stability", stability.toFixed(2), "1 if refits find the same clusters"],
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
  const [dropped, beyond] = [content.samples - sum(fit.counts), summary.against_fit?.beyond_reach];
  const way = { mean: "with the mean", median: "with the median" }[setting("preprocess.missing")];
  const profile = fit.profiles && profileKind(fit, view);
  const ids = content.droppedIds.slice(0, content.droppedIds.join().length > 300 ? 5 : undefined);
  const named = ids.join(", ") + (dropped > ids.length ? ", …" : ".");
  const notes = [
    fit.k !== content.chosen &&
      `This is k = ${fit.k}. The best, and the one in labels.csv, is k = ${content.chosen}.`,
    fit.k === 1 && content.chosen === 1 && reasonForK(),
    fit.scores.silhouette != null &&
      !fit.showsGroups &&
      "The groups are not clearly apart: data without any groups can score as high.",
    summary.sweep?.is_at_an_end &&
      summary.sweep.has_clear_groups &&
      "The best k is at an end of the range, so a better one may lie beyond.",
    !content.isPrediction &&
      fit.stopReason === "max_iter" &&
      "The clusters were still moving. Raise cluster.max_iter to go on.",
    filled &&
      `${counted(filled, "gap")} in ${counted(gappy, ONE, MANY)} ${filled > 1 ? "were" : "was"} filled ${way ?? "by interpolation"}.`,
    dropped && `Left out for gaps: ${counted(dropped, ONE, MANY)}, namely ${named}`,
    fit.k === content.chosen &&
      summary.outliers?.flagged &&
      `Flagged as outliers in labels.csv: ${counted(summary.outliers.flagged, ONE, MANY)}.`,
    beyond && `Farther from their centroid than any of its fitted members: ${counted(beyond, ONE, MANY)}.`,
    profile === "inliers" && "The means leave the outliers out. The menu Means can put them in.",
    profile === "estimate" &&
      `This file has no exact means for k = ${fit.k}, so the profiles are estimates from the centroids. ` +
        "After a transform, those differ from the means.",
    view.isAsRead &&
      levelsDiffer() &&
      "The series differ widely in level. To compare their shapes, show the values as clustered.",
    input.stride > 1 && `Each point of a curve is the mean of ${input.stride} time steps.`,
    input.isTime &&
      input.channelCount > input.channels.length &&
      `The first ${input.channels.length} of ${input.channelCount} channels are drawn.`,
  ];
  fill(
    part("notes"),
    notes.map((note) => (note ? html("p", { class: "note" }, note) : null)),
  );
}

function showHeading(fit) {
  const verb = content.isPrediction ? "assigned to" : "in";
  fill(part("title"), `${counted(sum(fit.counts), ONE, MANY)} ${verb} ${counted(fit.k, "cluster")}`);
  showFacts(fit);
  showNotes(fit);
}
