// How the run went: the choice of k, convergence, time by phase, and the settings.

const SCORES = {
  silhouette: "Silhouette ↑",
  separation: "Separation ↑",
  stability: "Stability ↑",
  calinski_harabasz: "Calinski-Harabasz ↑",
  davies_bouldin: "Davies-Bouldin ↓",
};
const plainLine = (name, values, more) => ({
  name,
  values,
  kind: "plain",
  hasDots: values.length < 60,
  ...more,
});

// Why this run chose its k. A result of the release says only which score decided.
function reasonForK() {
  if (!summary.sweep) return null;
  const { chosen_by: decisive, has_clear_groups: hasGroups, highest_silhouette_k: highest } = summary.sweep;
  const k = `k = ${content.chosen}`;
  const although = `, although ${highest ? `k = ${highest}` : "a smaller k"} has the highest silhouette.`;
  const reasons = {
    highest_silhouette: `${k} has the highest silhouette.`,
    highest_above_chance: `${k} has the highest silhouette of those that score above data without groups.`,
    highest_without_strays: `${k} has the highest silhouette, but for larger k that only add clusters of strays.`,
    highest_of_whole_groups: `${k} has the highest silhouette of those that split no continuous group${although}`,
    highest_of_the_stable: `${k} has the highest silhouette of those whose clusters last through refits.`,
    finer_and_separated: `${k} wins by separation: a gap or a deep valley parts its clusters${although}`,
    finer_and_stable: `${k} wins by stability: its clusters are nearly apart, and refits find each${although}`,
    no_groups:
      "There are no groups: no k scores above what data without groups can. " +
      (content.chosen === 1 ? "So the result is one cluster." : `${k} merely has the highest silhouette.`),
  };
  const bySilhouette = hasGroups ? "highest_silhouette" : "no_groups";
  return reasons[summary.sweep.reason ?? (decisive === "separation" ? "finer_and_separated" : bySilhouette)];
}

function sweepPanels(shown) {
  const { fits } = content;
  const axis = countingAxis("number of clusters, k", (point) => fits[point].k, "k =");
  const scores = (name) => fits.map((fit) => fit.scores[name] ?? NaN);
  const linesOf = (name) => [
    {
      name: "about the most that data without groups scores",
      values: scores(`${name}_by_chance`),
      kind: "reference",
    },
    plainLine(name, scores(name)),
    {
      name: `k = ${shown.k}, which is shown`,
      values: scores(name).map((value, index) => (fits[index] === shown ? value : NaN)),
      kind: "ring",
    },
  ];
  const charted = [...new Set(["silhouette", summary.sweep?.chosen_by ?? "silhouette"])];
  const height = charted.length > 1 ? 170 : 250;
  const names = Object.keys(SCORES).filter((name) => finite(scores(name)).length);
  const rows = fits.map((fit) =>
    tableRow(
      [
        `${fit.k}${fit.k === content.chosen ? " (best)" : ""}`,
        ...names.map((name) => score(fit.scores[name])),
        number(fit.inertia),
      ],
      "td",
      {
        class: fit === shown && "shown",
        ...pressable(() => (go({ k: fit.k }), part("title").scrollIntoView())),
      },
    ),
  );
  return [
    panel(
      "Score against k",
      html("p", { id: "reason" }, reasonForK()),
      sized((width) =>
        charted.map((title) => lineChart({ lines: linesOf(title), axis, title, width, height })),
      ),
      legend(linesOf("silhouette").filter(({ kind, values }) => kind !== "plain" && finite(values).length)),
    ),
    panel(
      "Every k",
      hint("Arrows point to the better scores."),
      advice("Choose a row to see its clusters."),
      html(
        "div",
        { class: "sweep scroll tall" },
        table(["k", ...names.map((name) => SCORES[name]), "Inertia"], rows),
      ),
    ),
  ];
}

function convergencePanel({ history }) {
  const chart = (title, values, first, limits) => {
    const axis = countingAxis("iteration", (point) => point + first);
    const lines = [plainLine(title, values)];
    return sized((width) => lineChart({ lines, axis, title, limits, width, height: 190 }));
  };
  const charts = [
    chart(
      "inertia",
      history.map(([, inertia]) => inertia),
      0,
    ),
    history.length > 1 &&
      chart(
        `${MANY} that changed cluster`,
        history.slice(1).map(([moved]) => moved),
        1,
        [0, 4],
      ),
  ];
  return panel("Convergence", html("div", { class: "pair" }, charts));
}

function timePanel() {
  const { total, communicate, ...phases } = summary.seconds;
  const seconds = (time) => (time < 0.01 ? "<0.01 s" : `${number(+time.toFixed(2))} s`);
  const longest = Math.max(...Object.values(phases));
  const machine = `${counted(summary.ranks, "rank")} × ${counted(summary.threads, "thread")}`;
  return panel(
    "Time by phase",
    hint(
      `${seconds(total)} on ${machine}`,
      summary.ranks > 1 && `, of which ${seconds(communicate)} in communication`,
    ),
    bars(
      Object.entries(phases).map(([name, time]) => ({ name, share: time / longest, words: seconds(time) })),
    ),
  );
}

function showSettings() {
  const text = (value) =>
    typeof value === "string" ? value : value === null ? "not set" : JSON.stringify(value);
  const list = (wanted) =>
    html(
      "dl",
      { class: "settings" },
      content.settings
        .filter(([, , isDefault]) => isDefault === wanted)
        .map(([key, value]) => [html("dt", {}, html("code", {}, key)), html("dd", {}, text(value))]),
    );
  fill(
    part("settings"),
    list(false),
    html("details", {}, html("summary", { class: "muted" }, "Left at their defaults"), list(true)),
  );
}

function showDiagnostics(fit) {
  fill(
    part("diagnostics"),
    content.fits.length > 1 && sweepPanels(fit),
    fit.history.length > 0 && convergencePanel(fit),
    summary.seconds && timePanel(),
  );
}
