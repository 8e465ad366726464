// The table in which attributes are ticked and weighted, and the settings that it stands for.

const [EXCLUDE, WEIGHTS] = ["input.exclude", "preprocess.attribute_weights"];
const facts = Object.fromEntries(Object.entries(content.facts).map(([name, each]) => [name, unpacked(each)]));

// A name of digits could be taken for a position, but not as a range from itself to itself.
const entryOf = (name) => (/^\d+$/.test(name) ? `${name}..${name}` : name);
const rowOf = (name, entry, pick) => ({
  name,
  entry,
  isTicked: true,
  weight: 1,
  least: extent([pick(facts.least)])[0],
  mean: mean(pick(facts.means)),
  greatest: extent([pick(facts.greatest)])[1],
  spreads: pick(facts.spreads),
  gaps: sum(pick(facts.gaps)),
});
const steps = content.positions.map((position, step) => {
  const name = content.names?.[step];
  return rowOf(name ?? `${position}`, name == null ? position : entryOf(name), (figures) => figures[step]);
});
const channels = range(content.axis.channelCount > 1 ? content.axis.channelCount : 0).map((channel) => {
  const name = content.channelNames?.[channel];
  return rowOf(name ?? `channel ${channel}`, name ?? channel, (figures) =>
    figures.map((each) => each[channel]),
  );
});

// Given weights that name a row move into it. The others, such as ranges, stay as they are.
const givenWeights = new Map(Object.entries(content.given[WEIGHTS] ?? {}));
for (const row of [...steps, ...channels].filter(({ entry }) => givenWeights.has(entry))) {
  row.weight = givenWeights.get(row.entry);
  givenWeights.delete(row.entry);
}

const warps = (settings) => ["dtw", "msm"].includes(settings["cluster.metric"]);
const weighsSteps = (settings) => !warps(settings) && !settings["preprocess.length"];
const weighsChannels = (settings) => warps(settings) || Boolean(content.channelNames);

function attributeSettings(settings) {
  const ticked = steps.filter((row) => row.isTicked);
  const excluded = steps.filter((row) => !row.isTicked).map((row) => row.entry);
  const weights = [
    // A weight's position counts among the attributes that are left.
    ...(weighsSteps(settings)
      ? ticked.map((row, step) => [content.names ? row.entry : step, row.weight])
      : []),
    ...(weighsChannels(settings) ? channels.map((row) => [row.entry, row.weight]) : []),
  ].filter(([, weight]) => weight !== 1);
  return {
    [EXCLUDE]: [content.given[EXCLUDE] ?? [], excluded].flat(),
    [WEIGHTS]: Object.fromEntries([...givenWeights, ...weights]),
  };
}

function attributeTable(rows, noun, change) {
  const { minimum, maximum } = content.declared[WEIGHTS].additionalProperties;
  const edit =
    (row, update) =>
    ({ target }) => (Object.assign(row, update(target)), change());
  const lines = rows.map((row) => {
    row.tick = html("input", {
      type: "checkbox",
      checked: true,
      hidden: rows === channels,
      change: edit(row, ({ checked }) => ({ isTicked: checked })),
    });
    row.box = html("input", {
      type: "number",
      value: row.weight,
      min: minimum,
      max: maximum,
      step: "any",
      "aria-label": `Weight of ${row.name}`,
      input: edit(row, ({ valueAsNumber }) => ({ weight: valueAsNumber })),
    });
    const figures = [row.least, row.mean, row.greatest, mean(row.spreads), row.gaps].map(number);
    return tableRow([html("label", {}, row.tick, row.name), row.box, ...figures]);
  });
  const titles = [noun, "Weight", "Least", "Mean", "Greatest", "Spread", "Gaps"];
  return html("div", { class: "attributes scroll" }, table(titles, lines));
}

function showAttributes(change) {
  const noun = content.axis.isTime ? "Time step" : "Attribute";
  const listed = attributeTable(steps, noun, change);
  const lines = [...listed.querySelectorAll("tbody tr")];
  const filter = ({ target }) =>
    lines.forEach(
      (line, step) => (line.hidden = !steps[step].name.toLowerCase().includes(target.value.toLowerCase())),
    );
  const tickShown = (isTicked) => () => {
    for (const row of steps.filter((_, step) => !lines[step].hidden))
      row.isTicked = row.tick.checked = isTicked;
    change();
  };
  fill(
    part("attributes"),
    hint("Untick what should be left out. Weight: ", withCode(content.declared[WEIGHTS].description)),
    steps.length < content.length &&
      hint(`The first ${number(steps.length)} are listed. The others stay in.`),
    channels.length > 0 && attributeTable(channels, "Channel", change),
    html(
      "div",
      { class: "tools" },
      html("input", {
        type: "search",
        placeholder: "Filter by name",
        "aria-label": "Filter by name",
        input: filter,
      }),
      html("button", { click: tickShown(true) }, "Tick all"),
      html("button", { click: tickShown(false) }, "Untick all"),
      html("span", { id: "ticked", class: "muted" }),
    ),
    listed,
  );
}

function updateAttributes(settings) {
  for (const row of steps) row.box.disabled = !row.isTicked || !weighsSteps(settings);
  for (const row of channels) row.box.disabled = !weighsChannels(settings);
  fill(part("ticked"), `${number(tickedCount())} of ${number(content.length)} ticked`);
}

const tickedCount = () => content.length - steps.filter((row) => !row.isTicked).length;
