// A table of attributes against clusters, coloured by each mean's departure from the overall one.

const MOST_WRITTEN = 12; // clusters, up to which a cell has room for its value

// It starts with the `count` attributes on which the `clusters` differ most. A name sorts the clusters.
function heatMap(attributes, clusters, strength, count) {
  const hasText = clusters.length <= MOST_WRITTEN;
  const hasNames = clusters.length <= 8;
  const contrastOf = ({ key, departures }) => {
    const own = clusters.map(({ label }) => departures[label]);
    if (key === view.order) return Infinity;
    return own.length > 1 ? deviation(own) : Math.abs(own[0]);
  };
  const ranked = attributes
    .map((attribute) => [contrastOf(attribute), attribute])
    .sort(([one], [other]) => other - one)
    .map(([, attribute]) => attribute);

  // Where there is no value, a sign tells the two colours apart in greyscale.
  function cell(attribute, cluster) {
    const departure = attribute.departures[cluster.label];
    const opacity = (hasText ? 0.55 : 0.85) * strength(departure);
    const style = `background: rgb(var(--${departure < 0 ? "below" : "above"}) / ${opacity.toFixed(2)})`;
    const sign = opacity > 0.2 && (departure < 0 ? "−" : "+");
    return html("td", { style }, hasText ? attribute.text(attribute.valueOf(cluster)) : sign);
  }

  function row(attribute) {
    const clusterAt = ({ target }) => clusters[target.cellIndex - 1];
    return html(
      "tr",
      tipped((event) => clusterAt(event) && departureTip(attribute, clusterAt(event))),
      html("td", { class: "link", ...pressable(() => go({ order: attribute.key })) }, attribute.name),
      clusters.map((cluster) => cell(attribute, cluster)),
    );
  }

  function draw() {
    const wanted = filter.value.trim().toLowerCase();
    const shown = ranked.filter(({ name }) => name.toLowerCase().includes(wanted)).slice(0, count);
    const titles = clusters.map(({ label, name }) => (hasNames ? name : html("span", {}, label)));
    const isCut = !wanted && shown.length < attributes.length;
    fill(
      box,
      hint(
        "Red (+) is above the overall mean, and blue (−) below. ",
        isCut && `These ${shown.length} of ${number(attributes.length)} attributes differ most.`,
      ),
      scrolling(table([hasNames ? "" : "Cluster", ...titles], shown.map(row))),
    );
    more.hidden = shown.length < count || count >= Math.min(attributes.length, MOST_PROFILE_ROWS);
  }

  function showMore() {
    count = MOST_PROFILE_ROWS;
    draw();
  }

  const box = html("div", { class: clusters.length > 30 ? "map dense" : "map" });
  box.style.setProperty("--least-width", `${130 + clusters.length * (hasText ? 64 : 9.5)}px`);
  const longest = extent([attributes.map(({ name }) => name.length)])[1];
  box.style.setProperty(
    "--name-width",
    `${Math.min(7.5 * longest + 60, clusters.length > 30 ? 190 : 300)}px`,
  );
  const words = "Find an attribute";
  const filter = html("input", { type: "search", placeholder: words, "aria-label": words, input: draw });
  const more = tool("Show more attributes", showMore);
  draw();
  return [box, attributes.length > count && html("p", { class: "tool" }, filter, " ", more)];
}
