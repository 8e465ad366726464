// An axis has a `title`, and `ticks(least, greatest, count)`: about that many [position, label] pairs.
// An x axis also gives each point's position, `at(point)`, and its `label(point)`.

function roundTicks(least, greatest, count, smallest = 0) {
  const rough = Math.max((greatest - least) / count, smallest);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= Math.max(rough * 0.65, smallest));
  const first = Math.ceil(least / step);
  const size = Math.max(-least, greatest);
  const format = new Intl.NumberFormat("en", {
    notation: size >= 1e15 || size < 1e-4 ? "scientific" : size >= 1e5 ? "compact" : "standard",
    maximumSignificantDigits: 9,
  });
  return range(Math.floor(greatest / step) - first + 1)
    .map((index) => (first + index) * step)
    .map((value) => [value, format.format(value).replace("-", "−")]);
}

const [SECOND, MINUTE, HOUR, DAY] = [1e3, 6e4, 36e5, 864e5];
const CLOCK_STEPS = [
  [SECOND, [1, 5, 15, 30]],
  [MINUTE, [1, 5, 15, 30]],
  [HOUR, [1, 3, 6, 12]],
  [DAY, [1, 2, 7, 14]],
].flatMap(([unit, counts]) => counts.map((count) => count * unit));
const MONDAY = 4 * DAY;

function dateTicks(least, greatest, count, smallest) {
  const rough = Math.max((greatest - least) / count, smallest);
  const label = (time, style) => [
    time,
    new Date(time).toLocaleString("en-GB", { timeZone: "UTC", ...style }),
  ];
  const step = CLOCK_STEPS.find((each) => each >= rough);
  if (step) {
    const first = Math.ceil((least - MONDAY) / step) * step + MONDAY;
    const clock = { timeStyle: step < MINUTE ? "medium" : "short" };
    return range(Math.floor((greatest - first) / step) + 1)
      .map((index) => first + index * step)
      .map((time) => label(time, step >= DAY || !(time % DAY) ? { day: "numeric", month: "short" } : clock));
  }
  const months = [1, 2, 3, 6, 12, 24, 60, 120, 240, 600].find((each) => each * 31 * DAY >= rough) ?? 6000;
  const first = Math.floor(((new Date(least).getUTCFullYear() - 1970) * 12) / months) * months;
  const style = { year: "numeric", ...(months < 12 && { month: "short" }) };
  return range(Math.ceil((greatest - least) / (months * 28 * DAY)) + 13)
    .map((index) => label(Date.UTC(1970, first + index * months), style))
    .filter(([time]) => time >= least && time <= greatest);
}

function countingAxis(title, at = (point) => point, name = title) {
  return {
    title,
    at,
    label: (point) => `${name} ${number(at(point))}`,
    ticks: (least, greatest, count) => roundTicks(least, greatest, count, 1),
  };
}

// The input's own: numbers or dates where it has them, else its steps' names, else their positions.
function inputAxis({ names, times, isDated, title, stride }) {
  if (!names) return countingAxis("time step", (point) => point * stride);
  const last = names.length - 1;
  const nameAt = (point) => names[Math.round(point)] ?? `step ${Math.round(point * stride)}`;
  const isRising = last > 0 && times?.every((time, index) => !index || time > times[index - 1]);
  const isNumbered = names.every((name) => Number.isFinite(+name));
  const [step, longest] = isRising
    ? extent([range(last).map((index) => times[index + 1] - times[index])])
    : [];
  if (!isRising || !(isDated || isNumbered || longest > 1.5 * step)) {
    const room = Math.min(1, 7 / extent([names.map((name) => name.length)])[1]);
    const ticks = (least, greatest, count) => {
      const end = Math.min(last, Math.floor(greatest));
      const rough = Math.ceil((end + 1) / Math.max(2, count * room));
      const step =
        range(rough)
          .map((more) => rough + more)
          .find((each) => !((end + 1) % each)) ?? rough;
      return range(Math.floor(end / step) + 1).map((index) => [index * step, names[index * step]]);
    };
    return { title, at: (point) => point, label: nameAt, ticks };
  }
  return {
    title: isDated ? `${names[0]} to ${names[last]}` : title || "time",
    at(point) {
      const before = Math.min(Math.floor(point), last - 1);
      return times[before] + (point - before) * (times[before + 1] - times[before]);
    },
    label: (point) => (isNumbered && !isDated ? `${title || "time"} ${nameAt(point)}` : nameAt(point)),
    ticks: (least, greatest, count) =>
      isDated
        ? dateTicks(least, greatest, count * 0.9, step)
        : roundTicks(least, greatest, count, Math.min(step, 1)),
  };
}
