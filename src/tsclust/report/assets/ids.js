// Lists of ids, the search for one, and the outliers.

const MOST_FOUND = 20;
const MOST_LISTED_OUTLIERS = 100;
const collator = new Intl.Collator("en", { numeric: true });
const byId = (one, other) => collator.compare(one.id, other.id);

// Each id is a block of its own, so a selection of them is copied one a line.
const idList = (samples, attributesOf) =>
  html(
    "div",
    { class: "ids" },
    samples.map((sample) => html("div", { class: "id", role: "button", ...attributesOf(sample) }, sample.id)),
  );

// A notebook's frame may not use `navigator.clipboard`, but it may copy on a click.
function copyButton(ids) {
  function copy({ target }) {
    const write = (event) => {
      event.clipboardData.setData("text/plain", ids.map((id) => `${id}\n`).join(""));
      event.preventDefault();
    };
    addEventListener("copy", write, { once: true });
    fill(
      target,
      document.execCommand("copy") ? `Copied ${counted(ids.length, "id")}` : "Copying was refused",
    );
  }
  return ids.length > 0 && tool(`Copy ${counted(ids.length, "id")}`, copy);
}

// All the ids of a cluster, if the page has them.
function idsOf({ label, members, isWhole }) {
  if (everyone && view.k === content.chosen)
    return everyone.ids.filter((_, row) => everyone.labels[row] === label);
  return isWhole ? members.toSorted(byId).map(({ id }) => id) : [];
}

const drawnMembers = () => scene.clusters.flatMap(({ members }) => members);

// The samples of some input rows: drawn members where there are such, and otherwise entries of labels.csv.
function samplesAt(rows) {
  const drawn = new Map(drawnMembers().map((member) => [member.row, member]));
  const entry = (row) => ({
    id: everyone.ids[row],
    row,
    label: everyone.labels[row],
    distance: everyone.distances[row],
    isOutlier: everyone.flags[row] > 0,
  });
  return rows.map((row) => drawn.get(row) ?? entry(row));
}

function whereIs(sample) {
  if (sample.label < 0) return "left out, and in no cluster";
  const isOfOtherK = !sample.values && view.k !== content.chosen;
  return `Cluster ${sample.label}${isOfOtherK ? ` of k = ${content.chosen}` : ""} · ${detailOf(sample)}`;
}

function reveal(sample) {
  if (sample.label < 0) return;
  if (!sample.values && view.k !== content.chosen) {
    go({ k: content.chosen });
    [sample] = samplesAt([sample.row]);
  }
  if (scene.clusters[sample.label]) enlarge(scene.clusters[sample.label]).hold(sample);
}

// The samples whose id holds the text, in any case. An id that equals it comes first.
function found(text) {
  const drawn = everyone ? [] : drawnMembers();
  const ids = everyone?.ids ?? drawn.map(({ id }) => id);
  const wanted = text.toLowerCase();
  const places = range(ids.length).filter((place) => ids[place].toLowerCase().includes(wanted));
  const rank = (place) => (ids[place] === text ? 0 : ids[place].length);
  const first = places.sort((one, other) => rank(one) - rank(other)).slice(0, MOST_FOUND);
  return { count: places.length, samples: everyone ? samplesAt(first) : first.map((place) => drawn[place]) };
}

function showFound() {
  const text = part("wanted").value.trim();
  if (!text) return fill(part("found"));
  const { count, samples } = found(text);
  const line = (sample) =>
    html(
      "li",
      { class: "link", ...pressable(() => reveal(sample)) },
      html("strong", {}, sample.id),
      ` ${whereIs(sample)}`,
    );
  fill(
    part("found"),
    html("ul", {}, samples.map(line)),
    count > samples.length && hint(`These are ${samples.length} of ${number(count)} ids that match.`),
    everyone
      ? !count && hint("No id matches.")
      : hint(
          `This page holds only ${number(drawnMembers().length)} of the ${number(content.samples)} ids. `,
          "Every sample’s cluster is in labels.csv.",
        ),
  );
}

function showSearch() {
  const keydown = ({ key }) =>
    key === "Enter" && setTimeout(() => part("found").querySelector("li")?.click());
  const field = html("input", {
    id: "wanted",
    type: "search",
    autocomplete: "off",
    input: showFound,
    keydown,
  });
  fill(part("search"), html("label", {}, "Find an id", field), html("div", { id: "found", role: "status" }));
}

function outliersPanel() {
  const { flagged, set_aside: setAside } = summary.outliers ?? {};
  if (!flagged || view.k !== content.chosen) return null;
  const rows = everyone && range(everyone.ids.length).filter((row) => everyone.flags[row]);
  const outliers = (rows ? samplesAt(rows) : drawnMembers().filter(({ isOutlier }) => isOutlier)).sort(
    (one, other) => other.distance - one.distance,
  );
  const listed = outliers.slice(0, MOST_LISTED_OUTLIERS);
  const chip = (sample) => ({
    ...pressable(() => reveal(sample)),
    ...tipped(() => [sample.id, whereIs(sample)]),
  });
  return html(
    "section",
    { class: "card", id: "outliers" },
    html("header", {}, html("h3", {}, "Outliers"), copyButton(outliers.map(({ id }) => id))),
    hint(
      `Flagged in labels.csv: ${counted(flagged, ONE, MANY)}. `,
      setAside > 0 && `The fit set ${number(setAside)} aside, so that they moved no centroid. `,
      listed.length < flagged ? `Here are ${listed.length}, the farthest first.` : "The farthest come first.",
    ),
    scrolling(idList(listed, chip)),
  );
}
