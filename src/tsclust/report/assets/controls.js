// The menus, and the view that they choose. The address holds it, so that Reload and Back keep it.

const DEFAULT_VIEW = {
  k: content.chosen,
  isAsRead: asRead.length > 0,
  isShared: content.chosen <= FEW && !levelsDiffer(),
  channel: "all",
  profile: content.firstProfile,
  order: "number",
  isFalling: true,
  least: "",
  most: "",
};
const view = { ...DEFAULT_VIEW };
const hasAddress = location.protocol !== "about:"; // A notebook's frame has none of its own.

// Each menu's title and its options, as [value, words] pairs.
function menusOf(scene) {
  const clustered = content.units === "input" ? "resampled" : content.units;
  const menus = {
    k: content.fits.length > 1 && {
      title: "Clusters",
      options: content.fits.map(({ k }) => [k, k === content.chosen ? `${k} (best)` : k]),
    },
    isAsRead: asClustered && {
      title: "Values",
      options: [
        [true, "in the input’s units"],
        [false, `as clustered (${clustered})`],
      ],
    },
    isShared: input.isTime && {
      title: "Vertical scale",
      options: [
        [true, "the same for all"],
        [false, "each cluster’s own"],
      ],
    },
    channel: input.isTime &&
      input.channels.length > 1 && {
        title: "Channels",
        options: [["all", "all"], ...input.channels.entries()],
      },
    profile: scene.fit.profiles?.inliers && {
      title: "Means",
      options: [
        ["all", "of all samples"],
        ["inliers", "without the outliers"],
      ],
    },
    order: {
      title: "Sort by",
      options: [
        ["number", "Number"],
        ["tree", "Likeness"],
        ...measuresOf(scene).map(({ key, name }) => [key, name]),
      ],
    },
    isFalling: {
      title: "First",
      options: [
        [true, "the highest"],
        [false, "the lowest"],
      ],
    },
  };
  return Object.fromEntries(Object.entries(menus).filter(([, menu]) => menu));
}

// The value that a control or the address spells. What no menu offers gives the default.
function valueOf(menus, name, text) {
  if (name === "least" || name === "most") return text && Number.isFinite(+text) ? text : "";
  return menus[name]?.options.find(([value]) => `${value}` === text)?.[0] ?? DEFAULT_VIEW[name];
}

function viewInAddress(menus) {
  const given = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(Object.keys(view).map((name) => [name, valueOf(menus, name, given.get(name))]));
}

// Changes the view as a step in the browser's history. A filter ends with the measure that it was for.
function go(change) {
  show("order" in change ? { least: "", most: "", ...change } : change);
  const changed = Object.entries(view).filter(([name, value]) => value !== DEFAULT_VIEW[name]);
  if (hasAddress) history.pushState(null, "", `#${new URLSearchParams(changed)}`);
}

function showControls(menus) {
  const change = ({ target: { name, value } }) => go({ [name]: valueOf(menus, name, value) });
  const option = ([value, words]) => html("option", { value: `${value}` }, words);
  const limit = (title, name) =>
    html("label", {}, title, html("input", { name, type: "number", step: "any", change }));
  fill(
    part("controls"),
    Object.entries(menus).map(([name, { title, options }]) =>
      html("label", {}, title, html("select", { name, change }, options.map(option))),
    ),
    limit("At least", "least"),
    limit("At most", "most"),
  );
}

function updateControls() {
  const hasMeasure = Boolean(chosenMeasure());
  for (const control of part("controls").querySelectorAll("[name]")) {
    control.value = view[control.name];
    control.parentElement.hidden = !hasMeasure && ["isFalling", "least", "most"].includes(control.name);
  }
}
