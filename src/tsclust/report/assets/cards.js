// A card for each cluster, around the figure that `curves` or `profiles` draws.

// A card's charts show `all` members up to that number, and beyond it a band and a `sample` of them.
const SIZES = {
  small: { ratio: 0.55, hasTitle: false, all: 15, sample: 3, attributes: 4 },
  medium: { ratio: 0.52, hasTitle: true, all: 60, sample: 12, attributes: 8 },
  large: { ratio: 0.44, hasTitle: true, all: 200, sample: 40, attributes: MOST_PROFILE_ROWS },
};
const ARROWS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

const sizeFor = (clusters) => (clusters.length <= FEW ? SIZES.medium : SIZES.small);

function sizeWords({ size, share, fitShare, weightShare }, isShort) {
  const parts = [
    isShort ? number(size) : counted(size, ONE, MANY),
    percent(share) + (fitShare >= 0 ? ` (fit: ${percent(fitShare)})` : ""),
    !isShort && weightShare >= 0 && `${percent(weightShare)} of the weight`,
  ];
  return parts.filter(Boolean).join(" · ");
}

function memberList(cluster, size, chip) {
  const { members, isWhole, stability } = cluster;
  const entry = (title, ...words) => [html("dt", {}, title), html("dd", {}, words)];
  const listed = (title, some) => some.length > 0 && entry(title, idList(some, chip));
  const isShort = size === "small" && !isSmallData;
  const agreement = mean(cluster.fair.map((member) => member.agreement));
  return html(
    "dl",
    { class: "members" },
    listed("Typical", members.slice(0, 1)),
    listed(
      "Outlying",
      members
        .slice(1)
        .slice(isShort ? -1 : -3)
        .reverse(),
    ),
    !isShort &&
      (isWhole || size === "large") &&
      listed(isWhole ? "Members" : "A sample", members.toSorted(byId)),
    !isShort &&
      cluster.size > 0 &&
      entry(
        "Spread",
        `mean distance ${number(cluster.spread)}`,
        agreement >= 0 && ` · voters agree ${percent(agreement)}`,
      ),
    stability >= 0 && entry("Stability", stability.toFixed(2), stability <= 0.5 && " · refits often lose it"),
  );
}

// The card's `hold(sample)` singles a sample out and lists its values, until it is called without one.
function card(cluster, size) {
  const { drawing } = scene;
  const details = html("div", { class: "held", role: "status" });
  const figure = drawing.figure(cluster, SIZES[size], hold);
  let held;

  function hold(sample) {
    held = sample?.values && sample;
    figure.emphasise(held);
    fill(
      details,
      sample && [
        html(
          "header",
          {},
          html("p", {}, html("strong", {}, sample.id), ` ${detailOf(sample)}`),
          tool("×", () => hold(), "Release"),
        ),
        held
          ? scrolling(drawing.valuesOf(sample, cluster))
          : hint("Its values are not in this page, which holds a sample of the members."),
      ],
    );
  }

  function step(event) {
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    const { members } = cluster;
    const place = held ? members.indexOf(held) + ARROWS[event.key] : Math.min(ARROWS[event.key], 0);
    hold(members.at(place % members.length));
  }

  const chip = (member) => ({
    ...pressable(() => hold(member)),
    ...tipped(() => [member.id, detailOf(member)]),
    mouseenter: () => figure.emphasise(member),
    mouseleave: () => figure.emphasise(held),
  });
  const element = html(
    "article",
    {
      class: `card cluster ${size}`,
      style: styleOf(cluster),
      keydown: ({ key }) => key === "Escape" && hold(),
    },
    html(
      "header",
      {},
      html("h3", {}, cluster.name),
      html("span", { class: "muted" }, sizeWords(cluster, size === "small")),
      size !== "small" && downloadButton(cluster.name, () => [drawing.key(cluster.colour)]),
      size === "large"
        ? tool("×", () => part("closer").close(), `Close ${cluster.name}`)
        : tool("⤢", () => enlarge(cluster), `Enlarge ${cluster.name}`),
    ),
    size === "large" && details,
    html("div", { class: "figure", tabindex: 0, keydown: step }, figure.elements),
    memberList(cluster, size, chip),
    size !== "small" && copyButton(idsOf(cluster)),
    size !== "large" && details,
  );
  return Object.assign(element, { hold });
}

function enlarge(cluster) {
  const large = card(cluster, "large");
  fill(part("closer"), large).showModal();
  drawSized(large);
  return large;
}
