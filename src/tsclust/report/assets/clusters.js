// A card for each cluster, around the figure that `curves` or `profiles` draws, and the clusters' sizes.

// A card's charts show `all` members up to that number, and beyond it a band and a `sample` of them.
const SIZES = {
  small: { width: 270, height: 150, all: 15, sample: 3, channels: 3, attributes: 4 },
  medium: { width: 550, height: 280, all: 60, sample: 12, attributes: 8 },
  large: { width: 960, height: 420, all: 200, sample: 40, attributes: 300 },
};

const sizeFor = (clusters) => (clusters.length <= FEW ? SIZES.medium : SIZES.small);
const tinted = (cluster) => `--colour: ${cluster.colour}`;

function sizeWords({ size, share, weightShare }) {
  const weight = weightShare >= 0 ? ` · ${percent(weightShare)} of the weight` : "";
  return `${counted(size, ONE, MANY)} · ${percent(share)}${weight}`;
}

function memberList(cluster, emphasise, isLarge) {
  const { members, isWhole } = cluster;
  const chip = (member) =>
    html(
      "span",
      {
        class: "id",
        pointermove: (event) => showTip(event, [member.id, detailOf(member)]),
        pointerenter: () => emphasise(member),
        pointerleave: () => (emphasise(), hideTip()),
      },
      member.id,
    );
  const entry = (title, some) =>
    some.length > 0 && [
      html("dt", {}, title),
      html(
        "dd",
        {},
        some.map((member) => [chip(member), " "]),
      ),
    ];
  const agreement = mean(cluster.fair.map((member) => member.agreement));
  return html(
    "dl",
    { class: "members" },
    entry("Typical", members.slice(0, 1)),
    entry("Outlying", members.slice(1).slice(-3).reverse()),
    (isWhole || isLarge) && entry(isWhole ? "Members" : "A sample", members.toSorted(byId)),
    cluster.size > 0 && [
      html("dt", {}, "Spread"),
      html(
        "dd",
        {},
        `mean distance ${number(cluster.spread)}`,
        agreement >= 0 && ` · voters agree ${percent(agreement)}`,
      ),
    ],
  );
}

const collator = new Intl.Collator("en", { numeric: true });
const byId = (one, other) => collator.compare(one.id, other.id);

function card(cluster, drawing, size) {
  const { elements, emphasise } = drawing.figure(cluster, SIZES[size]);
  const [words, sign, click] =
    size === "large"
      ? ["Close", "×", () => part("closer").close()]
      : ["Enlarge", "⤢", () => enlarge(cluster, drawing)];
  return html(
    "article",
    { class: `card cluster ${size}`, style: tinted(cluster) },
    html(
      "header",
      {},
      html("h3", {}, cluster.name),
      html(
        "span",
        { class: "muted" },
        size === "small" ? `${number(cluster.size)} · ${percent(cluster.share)}` : sizeWords(cluster),
      ),
      html("button", { title: words, "aria-label": `${words} ${cluster.name}`, click }, sign),
    ),
    elements,
    size !== "small" || isSmallData
      ? memberList(cluster, emphasise, size === "large")
      : cluster.members.length > 0 &&
          hint(`Typical ${cluster.members[0].id} · outlying ${cluster.members.at(-1).id}`),
  );
}

function enlarge(cluster, drawing) {
  fill(part("closer"), card(cluster, drawing, "large")).showModal();
}

function barRow(name, share, words, style) {
  const bar = html("i", { class: "bar", style: `width: ${100 * share}%` });
  return html(
    "div",
    { class: "bar-row", style },
    html("span", {}, name),
    html("span", {}, bar),
    html("span", {}, words),
  );
}

function sizesFigure(clusters, counts, drawing) {
  const [least, most] = extent([counts]);
  if (clusters.length <= FEW) {
    const before = (label) =>
      summary.against_fit ? ` (fit: ${percent(summary.against_fit.shares[label][0])})` : "";
    const words = ({ size, share, label }) => `${number(size)} · ${percent(share)}${before(label)}`;
    const widest = extent([clusters.map(({ spread }) => spread)])[1] || 1;
    const bars = (share, text) =>
      html(
        "div",
        { class: "bars" },
        clusters.map((each) => barRow(each.name, share(each), text(each), tinted(each))),
      );
    return [
      bars(({ size }) => size / most, words),
      clusters.length <= 6 && [
        html("h3", {}, "Mean distance to the centroid"),
        bars(
          ({ spread }) => spread / widest,
          ({ spread }) => number(spread),
        ),
      ],
    ];
  }
  const column = (cluster) =>
    html("i", {
      style: `${tinted(cluster)}; height: ${(100 * cluster.size) / most}%`,
      click: () => enlarge(cluster, drawing),
      ...tipped(cluster.name, sizeWords(cluster)),
    });
  return [
    hint(
      `From ${number(least)} to ${counted(most, ONE, MANY)}. `,
      clusters.length < counts.length ? `These are the first ${clusters.length} clusters` : "The clusters are",
      " in their order. Click a bar to see its cluster.",
    ),
    html("div", { class: "columns" }, clusters.map(column)),
  ];
}

const panel = (title, ...children) => html("section", { class: "card" }, html("h3", {}, title), children);

function showClusters(fit, view) {
  let clusters = clustersOf(fit, view.isAsRead);
  // Only members can place a centroid among the input's values, and a wide sweep keeps few of them.
  const isAsRead = view.isAsRead && clusters.every(({ size, members }) => !size || members.length);
  if (isAsRead !== view.isAsRead) clusters = clustersOf(fit, false);
  const drawing = (input.isTime ? curves : profiles)(clusters, { ...view, isAsRead });
  const isFew = clusters.length <= FEW;
  fill(
    part("overview"),
    drawing.overview && panel(...drawing.overview),
    panel("Cluster sizes", sizesFigure(clusters, fit.counts, drawing)),
  );
  fill(
    part("guide"),
    drawing.guide,
    clusters.length < fit.k && ` The first ${clusters.length} clusters are drawn.`,
  );
  fill(
    part("clusters"),
    clusters.map((cluster) => card(cluster, drawing, isFew ? "medium" : "small")),
  );
  document.body.classList.toggle("many", !isFew);
}
