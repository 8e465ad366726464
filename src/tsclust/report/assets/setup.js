// The set-up page: the preview, the form, and the settings that come of it.

const FORM = {
  clusters: {
    "cluster.k": "Number of clusters",
    "cluster.metric": "Distance",
    "cluster.window": "Warping window",
  },
  sizes: {
    "cluster.min_size": "Smallest size",
    "cluster.max_size": "Largest size",
    "cluster.shares": "Relative sizes",
  },
  preparation: {
    "preprocess.scale": "Scaling",
    "preprocess.missing": "Gaps",
    "preprocess.transform": "Transform",
    "preprocess.length": "Common length",
  },
  output: { "output.dir": "Results folder" },
};
const FILE = "settings.yaml";
const chosen = proposals(content.given);

// In their declared order, without those that are at their defaults.
function currentSettings() {
  const all = { ...chosen, ...attributeSettings(chosen) };
  const differs = (key) =>
    all[key] !== undefined && JSON.stringify(all[key]) !== JSON.stringify(content.declared[key].default);
  return Object.fromEntries(
    Object.keys(content.declared)
      .filter(differs)
      .map((key) => [key, all[key]]),
  );
}

function update() {
  const settings = currentSettings();
  const faults = faultsOf(settings, Object.values(FORM).flatMap(Object.keys));
  for (const element of document.querySelectorAll(".field")) {
    const { key } = element.dataset;
    element.classList.toggle(
      "faulty",
      faults.some(([faulty]) => faulty === key),
    );
    element.hidden =
      key === "cluster.window" &&
      !(key in settings || warps(settings) || settings["cluster.metric"] === "consensus");
  }
  updateAttributes(settings);
  fill(
    part("messages"),
    faults.map(([, message]) => html("p", { class: "note fault" }, message)),
    warningsOf(settings).map((message) => html("p", { class: "note" }, message)),
  );
  fill(part("yaml"), yamlOf(settings));
  fill(part("command"), commandOf(settings));
  part("save").disabled = faults.length > 0;
}

function save() {
  const href = URL.createObjectURL(new Blob([part("yaml").textContent], { type: "application/yaml" }));
  html("a", { href, download: FILE }).click();
}

function showPreview() {
  const { axis, ids, cells } = content;
  const curves = unpacked(content.curves);
  const charts = axis.channels.slice(0, axis.isTime ? 3 : 0).map((title, channel) => {
    const lines = curves.map((values, row) => ({ values: values[channel], kind: "member", name: ids[row] }));
    return lineChart({
      lines,
      axis: inputAxis(axis),
      title,
      width: 720,
      height: axis.channelCount > 1 ? 150 : 220,
    });
  });
  const columns = steps
    .slice(0, cells[0].length)
    .flatMap(({ name }) => (channels.length ? channels.map((each) => `${name} / ${each.name}`) : name));
  const rows = cells.map((row, index) =>
    tableRow([
      ids[index],
      ...row.map((cell) =>
        cell === "nan" ? "–" : Number.isFinite(+cell) ? `${+(+cell).toPrecision(6)}` : cell,
      ),
    ]),
  );
  fill(
    part("preview"),
    charts.length > 0 && [
      hint(`The first ${counted(ids.length, "series", "series")}. Point at a line to name it.`),
      charts,
    ],
    html("div", { class: "cells scroll" }, table(["id", ...columns.slice(0, cells[0].length)], rows)),
    html(
      "details",
      {},
      html("summary", { class: "muted" }, "How it was read, and its gaps"),
      html("pre", {}, content.findings.join("\n")),
    ),
  );
}

const source = fileName(chosen["input.path"]);
document.title = `${source} · tsclust set-up`;
fill(part("source"), `${source} · ${content.extent.replaceAll(" x ", " × ")}`);
for (const [id, titles] of Object.entries(FORM)) {
  const change = (key) => (value) => ((chosen[key] = value), update());
  fill(
    part(id),
    Object.entries(titles).map(([key, title]) => field(key, title, chosen[key], change(key))),
  );
}
const proposed = Object.keys(currentSettings()).filter((key) => !(key in content.given));
fill(part("proposed"), proposed.length > 0 && `The page has proposed a start for ${proposed.join(", ")}.`);
fill(part("run"), `tsclust run ${FILE}`);
part("save").addEventListener("click", save);
showPreview();
showAttributes(update);
update();
