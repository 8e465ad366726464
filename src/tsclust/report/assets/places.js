// The clusters in time and in space: a calendar of periods, and a map of a grid's points.

const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const CALENDAR_CELL = 20;
const MOST_OFFERED_SERIES = 5000;

// `labels` go by row and column, and are negative for a blank. Ticks are [row or column, text] pairs.
// Clusters' numbers are written on the cells, at most `spacing` pixels apart, for readers without colour.
function cellChart({ labels, cell, width, spacing, rowTicks, columnTicks, wordsAt }) {
  const [left, top, paths] = [44, 18, new Map()];
  labels.forEach((cells, row) => {
    for (let [start, end] = [0, 1]; start < cells.length; start = end++) {
      while (end < cells.length && cells[end] === cells[start]) end++;
      const run = `M${start},${row}H${end}v1H${start}z`;
      if (cells[start] >= 0) paths.set(cells[start], (paths.get(cells[start]) ?? "") + run);
    }
  });
  const [x, y] = [(column) => left + (column + 0.5) * cell, (row) => top + (row + 0.5) * cell + 4];
  const every = Math.ceil(spacing / cell);
  const marked = (count) => range(count).filter((index) => index % every === every >> 1);

  function point(event) {
    const pointer = pointerIn(chart, event);
    const [row, column] = [pointer.y - top, pointer.x - left].map((pixels) => Math.floor(pixels / cell));
    return labels[row]?.[column] >= 0 && [`Cluster ${labels[row][column]}`, wordsAt(row, column)];
  }

  const chart = canvas(
    width,
    top + labels.length * cell + 4,
    tipped(point),
    svg(
      "g",
      { transform: `translate(${left} ${top}) scale(${cell})` },
      Array.from(paths, ([each, d]) =>
        svg("path", { class: "area", style: `--colour: ${colourOf(each)}`, d }),
      ),
    ),
    marked(labels.length).map((row) =>
      marked(labels[row].length).map(
        (column) =>
          labels[row][column] >= 0 && label(x(column), y(row), "middle", labels[row][column], "cell"),
      ),
    ),
    rowTicks.map(([row, text]) => label(left - 5, y(row), "end", text)),
    columnTicks.map(([column, text]) => label(x(column - 0.5), top - 6, "start", text)),
  );
  return chart;
}

const areaLegend = ({ length }) =>
  length <= 2 * FEW &&
  legend(range(length).map((each) => ({ kind: "area", colour: colourOf(each), name: `Cluster ${each}` })));

// Every so many of some names, with room for each and for the last.
function spacedTicks(names, cell, pixels = 20 + 7 * extent([names.map(({ length }) => length)])[1]) {
  const every = Math.ceil(pixels / cell);
  const hasRoom = (index) => !index || index + every <= names.length;
  return names.flatMap((name, index) => (index % every || !hasRoom(index) ? [] : [[index, name]]));
}

// Days stand in a column a week, and other periods in a row. Either wraps to the width.
function calendarCharts({ names, starts }, labels, wordsOf, width) {
  const isDaily = starts?.length > 1 && starts.every((start, index) => start === starts[0] + index * DAY);
  const rows = isDaily ? 7 : 1;
  const offset = isDaily ? (new Date(starts[0]).getUTCDay() + 6) % 7 : 0;
  const [total, fitting] = [
    Math.ceil((offset + names.length) / rows),
    Math.floor((width - 44) / CALENDAR_CELL),
  ];
  return range(Math.ceil(total / fitting)).map((block) => {
    const columns = range(Math.min(fitting, total - block * fitting));
    const periodAt = (row, column) => (block * fitting + column) * rows + row - offset;
    const heads = columns.map((column) => names[Math.max(periodAt(0, column), 0)]);
    return cellChart({
      labels: range(rows).map((row) => columns.map((column) => labels[periodAt(row, column)] ?? -1)),
      cell: CALENDAR_CELL,
      width,
      spacing: CALENDAR_CELL,
      rowTicks: isDaily ? [...WEEKDAYS.entries()] : [],
      columnTicks: spacedTicks(heads, CALENDAR_CELL),
      wordsAt: (row, column) => wordsOf(periodAt(row, column)),
    });
  });
}

function calendarPanel({ counts }) {
  const { calendar } = content;
  if (!calendar || view.k !== content.chosen) return null;
  const { names, periodCount, seriesCount, countedSeries } = calendar;
  const [common, shares] = [calendar.labels, calendar.shares].map(unpacked);
  const nameOf = (series) => everyone.ids[series * periodCount].slice(0, -` / ${names[0]}`.length);
  const box = sized((width) => {
    const series = menu.value === "" ? null : +menu.value;
    if (series === null && seriesCount > 1) {
      const wordsOf = (period) => `${names[period]}: ${percent(shares[period])} of the series`;
      const counting =
        countedSeries < seriesCount ? `a sample of ${number(countedSeries)}` : `all ${number(seriesCount)}`;
      return [
        hint(`The most common cluster among ${counting} series.`),
        calendarCharts(calendar, common, wordsOf, width),
      ];
    }
    const labels =
      series === null ? common : everyone.labels.subarray(series * periodCount).subarray(0, names.length);
    return [
      series !== null && hint(nameOf(series)),
      calendarCharts(calendar, labels, (period) => names[period], width),
    ];
  });
  const offered = range(everyone && seriesCount > 1 ? Math.min(seriesCount, MOST_OFFERED_SERIES) : 0);
  const menu = html(
    "select",
    { name: "series", change: () => box.redraw() },
    html("option", { value: "" }, "all"),
    offered.map((series) => html("option", { value: series }, nameOf(series))),
  );
  return (names.length > 150 ? widePanel : panel)(
    "Calendar",
    offered.length > 0 && html("label", { class: "tool" }, "Series", menu),
    areaLegend(counts),
    box,
    names.length < periodCount && hint(`These are the first ${number(names.length)} periods.`),
  );
}

function mapPanel({ counts }) {
  if (!content.map || view.k !== content.chosen) return null;
  const { rows, columns, stride, otherAxes } = content.map;
  const labels = unpacked(content.map.labels);

  function draw(width) {
    const cell = Math.min((width - 48) / columns.names.length, 520 / rows.names.length, 40);
    return cellChart({
      labels,
      cell,
      width,
      spacing: 40,
      rowTicks: spacedTicks(rows.names, cell, 40),
      columnTicks: spacedTicks(columns.names, cell),
      wordsAt: (row, column) => `${rows.title} ${rows.names[row]}, ${columns.title} ${columns.names[column]}`,
    });
  }

  return (columns.names.length > 40 ? widePanel : panel)(
    "Map",
    hint(
      `Rows are ${rows.title}, and columns ${columns.title}. `,
      content.calendar && "Each point has the cluster of most of its periods. ",
      otherAxes.length > 0 && `This is the first of each ${otherAxes.join(" and ")}. `,
      stride > 1 && `One in ${stride} points of each axis is drawn; labels.nc has all.`,
    ),
    areaLegend(counts),
    sized(draw),
  );
}
