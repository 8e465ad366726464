// Draws what the server sends, and tells it what the person did. The engine holds every rule.

const ROLES = { id: "id", time: "time", values: "values", weight: "sample weight", exclude: "left out" };
const FIGURES = ["least", "mean", "greatest", "spread", "gaps"];
const POLL_MILLISECONDS = 400;

const byId = (id) => document.getElementById(id);
const addressOf = (path) => path + location.search; // The query holds the token.
let view = null;
let isRunning = false;
let waiting = 0;
let queue = Promise.resolve();

// Children become text nodes, so nothing from the data is ever read as markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter((child) => child != null));
  return made;
}

async function ask(path, body) {
  const options = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(addressOf(path), body ? options : {});
  if (!response.ok) throw new Error(`status ${response.status}`);
  return response.json();
}

function say(text, isBad = false) {
  Object.assign(byId("status"), { textContent: text, className: isBad ? "bad" : "" });
}

const sayLost = (error) => say(`tsclust setup does not answer (${error.message}). See its terminal.`, true);

// Actions go one at a time. `fields` is called when its turn comes, so that it sees the newest view.
function act(name, fields = () => ({}), done = null) {
  waiting += 1;
  document.querySelector("main").ariaBusy = "true";
  say("Checking…");
  queue = queue
    .then(() => ask(`do/${name}`, fields()))
    .then((answer) => {
      view = answer;
      if (waiting === 1 || view.refusal) show(done);
    })
    .catch(sayLost)
    .finally(() => (document.querySelector("main").ariaBusy = String(--waiting > 0)));
  return queue;
}

function control(field) {
  const properties = {
    id: field.key,
    onchange: ({ target }) => act("type", () => ({ key: field.key, text: target.value })),
  };
  if (field.isChoice) {
    const options = ["", ...field.choices].map((value) =>
      element("option", { value }, value || `${field.default || "not set"} (default)`),
    );
    return [element("select", properties, options)];
  }
  const input = element("input", { ...properties, type: "text", placeholder: field.default });
  input.setAttribute("list", `${field.key}-choices`);
  const options = field.choices.map((value) => element("option", { value }));
  return [input, element("datalist", { id: `${field.key}-choices` }, options)];
}

function showField(field) {
  if (!byId(field.key)) {
    const label = element("label", { htmlFor: field.key }, field.label);
    byId(field.part).append(element("div", {}, label, control(field), element("small", {}, field.help)));
  }
  const input = byId(field.key);
  if (field.isChoice && ![...input.options].some(({ value }) => value === field.text))
    input.append(element("option", { value: field.text }, field.text));
  const isBeingTyped =
    input === document.activeElement && !field.isChoice && input.dataset.shown === field.text;
  if (!isBeingTyped) input.value = field.text;
  input.dataset.shown = field.text;
  input.ariaInvalid = String(view.problem?.key === field.key);
}

function roleMenu(column, place) {
  const found = Object.keys(view.table.roles).find((role) => view.table.roles[role].includes(column));
  const options = Object.entries({ "": found ? `${ROLES[found]} (found)` : "not set", ...ROLES }).map(
    ([value, text]) =>
      element("option", { value, selected: value === (view.givenRoles[column] ?? "") }, text),
  );
  const onchange = ({ target }) => act("role", () => ({ column, role: target.value }));
  return element("select", { id: `role-${place}`, ariaLabel: `Role of ${column}`, onchange }, options);
}

function table(caption, headings, rows) {
  const head = element(
    "thead",
    {},
    element(
      "tr",
      {},
      headings.map((heading) => element("th", {}, heading)),
    ),
  );
  return element("table", {}, element("caption", {}, caption), head, element("tbody", {}, rows));
}

const row = (cells, className = "") =>
  element(
    "tr",
    { className },
    cells.map((cell) => element("td", {}, cell)),
  );

function firstRows() {
  const { columns, rows, column_count: count } = view.table;
  const part = count > columns.length ? ` of the first ${columns.length} of ${count} columns` : "";
  const headings = columns.map((column, place) => [column, roleMenu(column, place)]);
  return table(
    `The first rows${part}. Each menu sets a column's role.`,
    headings,
    rows.map((cells) => row(cells)),
  );
}

function attributeTable() {
  const attributes = view.attributes ?? [];
  const placeOf = (name) => view.attributes.findIndex((each) => each.name === name);
  const box = (name, properties) =>
    element("input", { type: "checkbox", id: `use-${name}`, ariaLabel: `Use ${name}`, ...properties });
  const used = attributes.map(({ name, ...figures }, place) => {
    const untick = () => act("untick", () => ({ attribute: placeOf(name) }));
    const weigh = ({ target }) => act("weigh", () => ({ attribute: placeOf(name), text: target.value }));
    const weight = {
      type: "text",
      id: `weight-${name}`,
      ariaLabel: `Weight of ${name}`,
      value: view.weights[place],
      onchange: weigh,
    };
    const tick = box(name, { checked: true, disabled: !view.canUntick[place], onchange: untick });
    return row([tick, name, element("input", weight), ...FIGURES.map((figure) => figures[figure])]);
  });
  const unused = view.excluded.map((name) => {
    const onchange = () => act("tick", () => ({ index: view.excluded.indexOf(name) }));
    return row([box(name, { onchange }), name, "left out", ...FIGURES.map(() => "")], "out");
  });
  const part =
    view.attributeCount > attributes.length
      ? `The first ${attributes.length} of ${view.attributeCount}. `
      : "";
  const caption = `${part}A weight multiplies an attribute's squared difference. Those left out are listed last.`;
  return table(caption, ["use", "attribute", "weight", ...FIGURES], [...used, ...unused]);
}

function curves() {
  const values = view.curves.flat().filter((value) => value != null);
  const [least, greatest] = [Math.min(...values), Math.max(...values)];
  const height = (value) => 98 - (96 * (value - least)) / (greatest - least || 1);
  const drawing = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  drawing.setAttribute("viewBox", `0 0 ${Math.max(1, view.curves[0].length - 1)} 100`);
  drawing.setAttribute("preserveAspectRatio", "none");
  for (const curve of view.curves) {
    const moves = curve.map((value, step) =>
      value == null ? "" : `${curve[step - 1] == null ? "M" : "L"}${step} ${height(value)}h0`,
    );
    drawing
      .appendChild(document.createElementNS(drawing.namespaceURI, "path"))
      .setAttribute("d", moves.join(""));
  }
  const range = [least, greatest].map((value) => Number(value.toPrecision(5))).join(" to ");
  return [
    drawing,
    element("small", {}, `The first ${view.curves.length} series, with values from ${range}.`),
  ];
}

function show(done) {
  const focused = document.activeElement?.id;
  view.fields.forEach(showField);
  byId("table").replaceChildren(...(view.table ? [firstRows()] : []));
  byId("account").textContent = [...(view.account ?? []), ...(view.flaws ?? [])].join("\n");
  byId("curves").replaceChildren(...(view.curves ? curves() : []));
  byId("attributes").replaceChildren(...(view.attributes || view.excluded.length ? [attributeTable()] : []));
  for (const id of ["yaml", "command"]) byId(id).textContent = view.problem ? "" : view[id];
  const offers = (view.problem?.remedies ?? []).map((remedy, index) =>
    element("button", { onclick: () => act("follow", () => ({ index })) }, `Use ${remedy}`),
  );
  byId("remedies").replaceChildren(...offers);
  if (byId("more").querySelector("[aria-invalid=true]") && !offers.length) byId("folded").open = true;
  for (const id of ["save", "copy"]) byId(id).disabled = Boolean(view.problem);
  byId("run").disabled = Boolean(view.problem) || isRunning;
  const trouble = view.refusal ?? view.problem?.message;
  say(trouble ?? done ?? "These settings pass the run's checks.", Boolean(trouble));
  if (focused) byId(focused)?.focus({ preventScroll: true });
}

async function watch(wasRunning) {
  const { state, lines } = await ask("progress");
  isRunning = state === "running";
  Object.assign(byId("log"), { hidden: !lines.length, textContent: lines.join("\n") }).scrollTop = 1e9;
  Object.assign(byId("report"), { hidden: state !== "finished", href: addressOf("report") });
  byId("stop").hidden = !isRunning;
  byId("run").disabled = isRunning || Boolean(view?.problem);
  if (isRunning) setTimeout(() => watch(true).catch(sayLost), POLL_MILLISECONDS);
  else if (wasRunning && state === "finished") location.assign(addressOf("report"));
  else if (wasRunning)
    say(
      state === "stopped" ? "Stopped. Run goes on from its checkpoint." : "The run failed.",
      state === "failed",
    );
}

const file = () => ({ path: byId("file").value });
byId("save").onclick = () => act("save", file, `Saved ${byId("file").value}.`);
byId("open").onclick = () => act("open", file, `Opened ${byId("file").value}.`);
byId("copy").onclick = () =>
  navigator.clipboard.writeText(view.command).then(() => say("Copied the command."));
byId("run").onclick = () =>
  act("run", undefined, "Running…")
    .then(() => view.refusal ?? watch(true))
    .catch(sayLost);
byId("stop").onclick = () => ask("stop", {}).catch(sayLost);
act("view")
  .then(() => watch(false))
  .catch(sayLost);
