// Small statistics, and numbers as text.

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const finite = (numbers) => numbers.filter(Number.isFinite);
const mean = (numbers) => sum(finite(numbers)) / finite(numbers).length;

function quantile(numbers, share) {
  const sorted = Float64Array.from(numbers).sort();
  const place = share * (sorted.length - 1);
  const [below, above] = [sorted[Math.floor(place)], sorted[Math.ceil(place)]];
  return below + (above - below) * (place % 1);
}

function deviation(numbers) {
  const centre = mean(numbers);
  return Math.sqrt(mean(Array.from(numbers, (value) => (value - centre) ** 2)));
}

function extent(lists) {
  let [least, greatest] = [Infinity, -Infinity];
  for (const list of lists) {
    for (const value of list) {
      if (!Number.isFinite(value)) continue;
      least = Math.min(least, value);
      greatest = Math.max(greatest, value);
    }
  }
  return [least, greatest];
}

function span(lists) {
  const [least, greatest] = extent(lists);
  return greatest - least;
}

const FORMATS = range(16).map(
  (digits) => new Intl.NumberFormat("en", { maximumSignificantDigits: digits || 1 }),
);

// A value with at least so many digits, and with more if a difference of `step` would not show.
function written(value, least, step = 0, most = 15) {
  if (!Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  const places = (number) => Math.floor(Math.log10(number));
  const needed = size && step > 0 ? places(size) - places(step) + 1 : 0;
  const digits = Math.min(Math.max(least, needed), most);
  if (size >= 1e13 || (size && size < 1e-4)) return value.toExponential(digits - 1);
  return FORMATS[Math.max(digits, places(size) + 1)].format(value + 0).replace("-", "−");
}

const number = (value) => written(value, 3);
// The samples' values are held in single precision.
const reading = (value, step) => written(value, 5, step, 7);
const score = (value) => (value == null ? "–" : Math.abs(value) < 10 ? value.toFixed(3) : number(value));
const percent = (share) => (share > 0 && share < 0.001 ? "<0.1%" : `${+(100 * share).toFixed(1)}%`);
const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(1)}`;
const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
