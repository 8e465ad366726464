// Saves a card as an SVG file that needs no style sheet: its charts, texts and coloured boxes where they lie.

const PAINT = [
  ...["fill", "fill-opacity", "opacity", "font-size", "font-weight", "shape-rendering"],
  ...["stroke", "stroke-width", "stroke-dasharray", "stroke-linecap", "stroke-linejoin"],
];

function chartCopy(chart) {
  const copy = chart.cloneNode(true);
  const copies = [copy, ...copy.querySelectorAll("*")];
  [chart, ...chart.querySelectorAll("*")].forEach((element, index) => {
    const style = getComputedStyle(element);
    for (const name of PAINT) copies[index].setAttribute(name, style.getPropertyValue(name));
    for (const name of ["class", "style", "tabindex"]) copies[index].removeAttribute(name);
  });
  const { x, y, width, height } = chart.getBoundingClientRect();
  return filled(copy, { x, y, width, height, overflow: "visible" }, [...copy.childNodes]);
}

// The lines into which the browser has broken a text node, each with the box of its first letter.
function linesOf(node, isVertical) {
  const [letter, lines] = [document.createRange(), []];
  for (let index = 0; index < node.length; index++) {
    letter.setStart(node, index);
    letter.setEnd(node, index + 1);
    const box = letter.getBoundingClientRect();
    const isNew = !lines.length || (!isVertical && box.top > lines.at(-1).box.top + box.height / 2);
    if (isNew) lines.push({ box, text: "" });
    lines.at(-1).text += node.data[index];
  }
  return lines;
}

function textCopy(node) {
  const style = getComputedStyle(node.parentElement);
  const isVertical = style.writingMode.startsWith("vertical");
  const paint = { fill: style.color, "font-size": style.fontSize, "font-weight": style.fontWeight };
  return linesOf(node, isVertical).map(({ box, text }) => {
    const [x, y] = isVertical ? [box.x + 0.2 * box.width, box.y] : [box.x, box.y + 0.8 * box.height];
    return svg("text", { x, y, transform: isVertical && `rotate(90 ${x} ${y})`, ...paint }, text);
  });
}

function copyOf(node) {
  if (node instanceof Text) return textCopy(node);
  if (node instanceof SVGElement) return chartCopy(node);
  const { x, y, width, height } = node.getBoundingClientRect();
  const [red, green, blue, opacity = 1] = getComputedStyle(node).backgroundColor.match(/[\d.]+/g);
  const paint = { fill: `rgb(${red},${green},${blue})`, "fill-opacity": opacity };
  return [opacity > 0 && svg("rect", { x, y, width, height, ...paint }), Array.from(node.childNodes, copyOf)];
}

// The picture is taken of a twin of the card, in light colours, without its tools and with nothing scrolled.
function pictureOf(card, more) {
  const twin = card.cloneNode(true);
  twin.querySelectorAll(".tool, .members, .held table").forEach((element) => element.remove());
  twin.append(...more);
  twin.classList.add("pictured");
  const hidden = Array.from(card.querySelectorAll(".scroll"), (box) => box.scrollWidth - box.clientWidth);
  twin.style.width = `${card.offsetWidth + Math.max(0, ...hidden)}px`;
  document.documentElement.classList.add("light");
  document.body.append(twin);
  const { x, y, width, height } = twin.getBoundingClientRect();
  const frame = { viewBox: `${x} ${y} ${width} ${height}`, width, height };
  const picture = svg("svg", { ...frame, "font-family": "Arial, Helvetica, sans-serif" }, copyOf(twin));
  twin.remove();
  document.documentElement.classList.remove("light");
  // XML cannot hold control characters, which an id can.
  return new XMLSerializer().serializeToString(picture).replace(/[\0-\x08\v\f\x0e-\x1f]/g, "\ufffd");
}

// `more` makes the elements that the picture needs beside the card's own, such as a legend.
function downloadButton(name, more = () => []) {
  function download({ target }) {
    const picture = new Blob([pictureOf(target.closest(".card"), more())], { type: "image/svg+xml" });
    const href = URL.createObjectURL(picture);
    html("a", { href, download: `${name.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-")}.svg` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60e3);
  }
  return tool("SVG", download, `Download ${name} as SVG`);
}

const panelOf =
  (kind) =>
  (title, ...children) =>
    html(
      "section",
      { class: kind },
      html("header", {}, html("h3", {}, title), downloadButton(title)),
      children,
    );
const panel = panelOf("card");
const widePanel = panelOf("card wide");
