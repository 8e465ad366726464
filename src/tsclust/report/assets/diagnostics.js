// How the run went: the choice of k, convergence, time by phase, and the settings.

const SCORES = {
  silhouette: "Silhouette ↑",
  separation: "Separation ↑",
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
const score = (value) => (value == null ? "–" : Math.abs(value) < 10 ? value.toFixed(3) : number(value));

function sweepPanels(shown, choose) {
  const { fits } = content;
  const axis = countingAxis("number of clusters, k", (point) => fits[point].k, "k =");
  const scores = (name) => fits.map((fit) => fit.scores[name] ?? NaN);
  const lines = [
    {
      name: "About the most that data without groups scores",
      values: scores("silhouette_by_chance"),
      kind: "reference",
    },
    plainLine("Silhouette", scores("silhouette")),
    plainLine(
      `Shown: k = ${shown.k}`,
      scores("silhouette").map((value, index) => (fits[index] === shown ? value : NaN)),
      {
        colour: PALETTE[1],
        hasDots: true,
      },
    ),
  ];
  const names = Object.keys(SCORES).filter((name) => finite(scores(name)).length);
  const rows = fits.map((fit) =>
    tableRow(
      [
        `${fit.k}${fit.k === content.chosen ? " (best)" : ""}`,
        ...names.map((name) => score(fit.scores[name])),
        number(fit.inertia),
      ],
      "td",
      { class: fit === shown && "shown", click: () => choose(fit.k) },
    ),
  );
  return [
    panel(
      "Score against k",
      hint(
        "The highest silhouette wins, unless a larger k has a separation above zero: a gap around every " +
          "cluster. Data without groups stays below the dashed line.",
      ),
      lineChart({ lines, axis, title: "silhouette" }),
    ),
    panel(
      "Every k",
      hint("Click a row to see its clusters. Arrows point to the better scores."),
      html(
        "div",
        { class: "sweep scroll" },
        table(["k", ...names.map((name) => SCORES[name]), "Inertia"], rows),
      ),
    ),
  ];
}

function convergencePanel({ history }) {
  const chart = (title, values, first, limits) => {
    const axis = countingAxis("iteration", (point) => point + first);
    return lineChart({ lines: [plainLine(title, values)], axis, title, limits, width: 275, height: 190 });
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
    html(
      "div",
      { class: "bars" },
      Object.entries(phases).map(([name, time]) => barRow(name, time / longest, seconds(time))),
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

function showDiagnostics(fit, choose) {
  fill(
    part("diagnostics"),
    content.fits.length > 1 && sweepPanels(fit, choose),
    fit.history.length > 0 && convergencePanel(fit),
    summary.seconds && timePanel(),
  );
}
