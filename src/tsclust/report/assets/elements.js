// The page's content, and elements made from it.

const content = JSON.parse(document.getElementById("content").textContent);
const part = (id) => document.getElementById(id);
const range = (count) => Array.from({ length: count }, (_, index) => index);

const TYPED_ARRAYS = { f4: Float32Array, f8: Float64Array, i4: Int32Array, u1: Uint8Array };

// An array of any shape, as nested lists whose innermost are typed arrays. A missing one is empty.
function unpacked(packed) {
  if (!packed) return [];
  const nest = (values, [count, ...rest]) => {
    const size = values.length / count;
    if (!rest.length) return values;
    return range(count).map((index) => nest(values.subarray(index * size, (index + 1) * size), rest));
  };
  const text = atob(packed.base64);
  const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  return nest(new TYPED_ARRAYS[packed.kind](bytes.buffer), packed.shape);
}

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
// Words on how to use the page, which neither a print nor a download has.
const advice = (...words) => html("p", { class: "hint tool" }, words);
const tool = (words, click, label) => html("button", { class: "tool", click, "aria-label": label }, words);
const tableRow = (cells, tag = "td", attributes = {}) =>
  html(
    "tr",
    attributes,
    cells.map((cell) => html(tag, {}, cell)),
  );
const table = (titles, rows) =>
  html("table", {}, html("thead", {}, tableRow(titles, "th")), html("tbody", {}, rows));
const scrolling = (...children) => html("div", { class: "scroll" }, children);

// The attributes that let a click, a tap, Enter or the space bar work an element that is no button.
const pressable = (action) => ({
  tabindex: 0,
  click: action,
  keydown(event) {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    action();
  },
});

// A box whose content is drawn for its width in pixels, so that text has one size on any screen.
function sized(draw) {
  const box = html("div", { class: "sized" });
  box.redraw = () => fill(box, draw(box.width));
  return box;
}

// All boxes are measured before any is drawn, which takes the browser one layout.
function drawSized(root = document) {
  const measured = Array.from(root.querySelectorAll(".sized"), (box) => [box, box.clientWidth || 560]);
  for (const [box, width] of measured) {
    if (box.width === width) continue;
    box.width = width;
    box.redraw();
  }
}

const tip = part("tooltip");

function showTip(event, lines) {
  fill(
    tip,
    lines.map((line) => line && html("div", {}, line)),
  );
  (event.target.closest("dialog") ?? document.body).append(tip); // a dialog covers all outside it
  tip.hidden = false;
  tip.style.left = `${Math.max(Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20), 4)}px`;
  tip.style.top = `${Math.max(event.clientY - tip.offsetHeight - 10, 4)}px`;
}

const hideTip = () => void (tip.hidden = true);

// A finger leaves as it lifts, so its tooltip stays until the next touch or scroll.
function tipped(linesAt) {
  const show = (event) => {
    const lines = linesAt(event);
    return lines ? showTip(event, lines) : hideTip();
  };
  return {
    pointermove: show,
    pointerdown: show,
    pointerleave: (event) => event.pointerType === "touch" || hideTip(),
  };
}

addEventListener("pointerdown", hideTip, true);
addEventListener("touchmove", hideTip, true);
