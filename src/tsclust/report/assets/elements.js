// The page's content, elements made from it, and numbers as text.

const content = JSON.parse(document.getElementById("content").textContent);
const part = (id) => document.getElementById(id);
const range = (count) => Array.from({ length: count }, (_, index) => index);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const finite = (numbers) => numbers.filter(Number.isFinite);
const mean = (numbers) => sum(finite(numbers)) / finite(numbers).length;

// Strings among the children become text nodes, so no name or id is ever read as markup.
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const hint = (...words) => html("p", { class: "hint" }, words);
const tableRow = (cells, tag = "td", attributes = {}) =>
  html(
    "tr",
    attributes,
    cells.map((cell) => html(tag, {}, cell)),
  );
const table = (titles, rows) =>
  html("table", {}, html("thead", {}, tableRow(titles, "th")), html("tbody", {}, rows));

const bytesOf = (base64) => {
  const text = atob(base64);
  return new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
};

// An array of any shape, as nested lists whose innermost are Float32Arrays.
function unpacked({ shape, base64 }) {
  const nest = (values, [count, ...rest]) => {
    const size = values.length / count;
    if (!rest.length) return values;
    return range(count).map((index) => nest(values.subarray(index * size, (index + 1) * size), rest));
  };
  return nest(new Float32Array(bytesOf(base64).buffer), shape);
}

function extent(lists) {
  let [least, greatest] = [Infinity, -Infinity];
  for (const list of lists) {
    for (const value of list) {
      if (Number.isFinite(value)) [least, greatest] = [Math.min(least, value), Math.max(greatest, value)];
    }
  }
  return [least, greatest];
}

const FORMATS = {
  whole: new Intl.NumberFormat("en", { maximumFractionDigits: 0 }),
  plain: new Intl.NumberFormat("en", { maximumSignificantDigits: 3 }),
  fine: new Intl.NumberFormat("en", { maximumSignificantDigits: 5 }),
};

function written(value, format) {
  if (!Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  if (size >= 1e13 || (size && size < 1e-4)) return value.toExponential(2);
  return FORMATS[size >= (format === "fine" ? 1e4 : 100) ? "whole" : format]
    .format(value + 0)
    .replace("-", "−");
}

const number = (value) => written(value, "plain");
const reading = (value) => written(value, "fine");
const percent = (share) => (share > 0 && share < 0.001 ? "<0.1%" : `${+(100 * share).toFixed(1)}%`);
const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
const fileName = (path) => (path.includes("://") ? path : path.split(/[\\/]/).pop());

const tip = part("tooltip");

function showTip(event, lines) {
  fill(
    tip,
    lines.map((line) => line && html("div", {}, line)),
  );
  (event.target.closest("dialog") ?? document.body).append(tip); // a dialog covers all outside it
  tip.hidden = false;
  tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
  tip.style.top = `${Math.max(event.clientY - tip.offsetHeight - 10, 4)}px`;
}

const hideTip = () => void (tip.hidden = true);
const tipped = (...lines) => ({ pointermove: (event) => showTip(event, lines), pointerleave: hideTip });
