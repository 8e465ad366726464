// The categories, and the columns that were not clustered but only described, tabulated by cluster.

const MOST_LEVELS = 12; // of a column, the most common first

const describedColumns = () =>
  view.k === content.chosen ? Object.entries({ ...summary.categories, ...summary.described }) : [];

const describedMeasures = () =>
  describedColumns()
    .filter(([, { kind }]) => kind === "number")
    .map(([name, { means }]) => ({
      key: `described-${name}`,
      name,
      valueOf: ({ label }) => means[label] ?? NaN,
    }));

function levelsPanel(name, { levels, shares, overall }, clusters) {
  if (!levels) return panel(name, hint("It has too many different values to be tabulated."));
  const shown = range(levels.length)
    .sort((one, other) => overall[other] - overall[one])
    .slice(0, MOST_LEVELS);
  const cell = (share) =>
    html(
      "td",
      { style: `background: rgb(var(--below) / ${0.55 * share})` },
      share == null ? "–" : percent(share),
    );
  const row = (title, own) =>
    html(
      "tr",
      {},
      html("td", {}, title),
      shown.map((level) => cell(own?.[level])),
    );
  const rows = [row("Overall", overall), clusters.map(({ name, label }) => row(name, shares[label]))];
  return panel(
    name,
    hint(
      "The share of each cluster’s members. ",
      shown.length < levels.length && `These are the ${shown.length} most common of ${levels.length} values.`,
    ),
    html(
      "div",
      { class: "scroll tall described" },
      table(["", ...shown.map((level) => levels[level])], rows),
    ),
  );
}

function meansPanel(columns, clusters) {
  const steps = columns.map(([, { means }]) => span([means]) / 20);
  const row = (title, valueIn) =>
    tableRow([title, ...columns.map(([, column], index) => written(valueIn(column), 3, steps[index]))]);
  const rows = [
    row("Overall", ({ overall }) => overall),
    clusters.map(({ name, label }) => row(name, ({ means }) => means[label])),
  ];
  return panel(
    "Means of the described columns",
    html("div", { class: "scroll tall described" }, table(["", ...columns.map(([name]) => name)], rows)),
  );
}

function describedPanels(clusters) {
  const numbers = describedColumns().filter(([, { kind }]) => kind === "number");
  const texts = describedColumns().filter(([, { kind }]) => kind !== "number");
  return [
    texts.map(([name, column]) => levelsPanel(name, column, clusters)),
    numbers.length > 0 && meansPanel(numbers, clusters),
  ];
}
