// What a run would refuse, said before it starts, and a start that suits the data.

function ksOf(k) {
  const ends = typeof k === "string" && k.split("..").map(Number);
  return ends ? range(Math.max(0, ends[1] - ends[0] + 1)).map((more) => ends[0] + more) : [k].flat();
}

// The ways of dealing with gaps that can work, the gentlest first; null if there are none to deal with.
function remedies(settings) {
  const takesAnyLength = warps(settings) || settings["preprocess.length"];
  const flaws = content.flaws.filter(
    (flaw) => flaw !== "an infinite value" && !(takesAnyLength && flaw === "an early end"),
  );
  const isMended = steps.length === content.length && !steps.some((row) => row.isTicked && row.gaps);
  if (!flaws.length || isMended) return null;
  if (flaws.includes("no value at all")) return ["drop"];
  const interpolates = content.axis.isTime && flaws.every((flaw) => flaw === "a gap inside");
  return interpolates ? ["interpolate", "mean", "drop"] : ["mean", "drop"];
}

function needsScaling(settings) {
  const spreads = steps
    .flatMap((row) => (row.isTicked ? [...row.spreads] : []))
    .filter((spread) => spread > 0);
  const [least, greatest] = extent([spreads]);
  return !content.axis.isTime && !settings["preprocess.scale"] && greatest > content.mixedRatio * least;
}

function proposals(given) {
  const isRagged = content.axis.isTime && content.flaws.includes("an early end");
  const start = { "cluster.metric": isRagged ? "dtw" : undefined, ...given };
  return {
    "cluster.k":
      content.samples < 6 ? Math.min(2, content.samples) : `2..${Math.min(8, content.samples >> 1)}`,
    "preprocess.missing": remedies(start)?.[0],
    "preprocess.scale": needsScaling(start) ? "standard" : undefined,
    ...start,
  };
}

// Settings that cannot run on this data, as [key, message].
function faultsOf(settings, formKeys) {
  const takes = (key) => [key, `${key} takes ${content.declared[key].title.replaceAll("`", "")}.`];
  const unfit = formKeys.filter((key) =>
    key in settings ? !fits(settings[key], content.declared[key]) : key === "cluster.k",
  );
  if (unfit.length) return unfit.map(takes);
  const { samples } = content;
  const [ks, shares] = [ksOf(settings["cluster.k"]), settings["cluster.shares"]];
  const [fewest, most] = extent([ks]);
  const amount = (key, round) =>
    typeof settings[key] === "string"
      ? round(+((parseFloat(settings[key]) * samples) / 100).toFixed(6))
      : settings[key];
  const weights = Object.values(settings[WEIGHTS] ?? {});
  return [
    !(ks.length && fits(ks.length > 1 ? ks : ks[0], content.declared["cluster.k"])) && takes("cluster.k"),
    most > samples && [
      "cluster.k",
      `There are only ${counted(samples, "sample")} for ${number(most)} clusters.`,
    ],
    most * amount("cluster.min_size", Math.ceil) > samples && [
      "cluster.min_size",
      `With ${counted(most, "cluster")}, the smallest size can be at most ${Math.floor(samples / most)}.`,
    ],
    fewest * amount("cluster.max_size", Math.floor) < samples && [
      "cluster.max_size",
      `With ${counted(fewest, "cluster")}, the largest size must be at least ${Math.ceil(samples / fewest)}.`,
    ],
    Array.isArray(shares) &&
      !(fewest === shares.length && most === fewest) && [
        "cluster.shares",
        `A list of ${shares.length} sizes needs exactly ${counted(shares.length, "cluster")}.`,
      ],
    !weights.every((weight) => fits(weight, content.declared[WEIGHTS].additionalProperties)) &&
      takes(WEIGHTS),
    !tickedCount() && [EXCLUDE, "Tick at least one attribute."],
  ].filter(Boolean);
}

function warningsOf(settings) {
  const ways = remedies(settings);
  return [
    ways &&
      !ways.includes(settings["preprocess.missing"]) &&
      `The data has gaps. Under Gaps, choose ${ways.join(" or ")}.`,
    needsScaling(settings) && "The attributes differ widely in spread. Choose a scaling, such as standard.",
    content.flaws.includes("an infinite value") && "The data holds an infinite value, which a run refuses.",
    settings["input.path"].includes(content.password) &&
      `The password is not on this page. Before the run, set the environment variable ${content.password.slice(2, -1)} to it.`,
  ].filter(Boolean);
}
