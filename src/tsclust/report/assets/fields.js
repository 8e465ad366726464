// Form fields, made from the JSON schemas of the declared settings: their choices, limits, defaults and help.

const alternatives = (schema) => (schema.anyOf ?? [schema]).filter(({ type }) => !["null", "object"].includes(type));
const choicesOf = (schema) =>
  schema.type === "boolean" ? [true, false] : (schema.enum ?? (schema.const && [schema.const]));

function fits(value, schema) {
  if (schema.anyOf) return schema.anyOf.some((each) => fits(value, each));
  if (choicesOf(schema)) return choicesOf(schema).includes(value);
  const {
    minimum = -Infinity,
    exclusiveMinimum = -Infinity,
    maximum = Infinity,
    exclusiveMaximum = Infinity,
  } = schema;
  const isWithin =
    value >= minimum && value > exclusiveMinimum && value <= maximum && value < exclusiveMaximum;
  const { minItems = 0, maxItems = Infinity, items, pattern = "" } = schema;
  switch (schema.type) {
    case "integer":
      return Number.isSafeInteger(value) && isWithin;
    case "number":
      return Number.isFinite(value) && isWithin;
    case "string":
      return (
        typeof value === "string" &&
        new RegExp(pattern).test(value) &&
        !(value.endsWith("%") && parseFloat(value) > 100)
      );
    case "array":
      return (
        Array.isArray(value) &&
        value.length >= minItems &&
        value.length <= maxItems &&
        value.every((item) => fits(item, items))
      );
    default:
      return value === null;
  }
}

// What was typed, as the first of a number, a text and a list of numbers that the setting takes.
function typed(text, schema) {
  const asNumber = (word) => (/^-?[\d.]+(e-?\d+)?$/i.test(word) ? +word : NaN);
  const list = text
    .replace(/^\[\s*|\s*\]$/g, "")
    .split(/\s*,\s*|\s+/)
    .map(asNumber);
  return [asNumber(text), text, list].find((value) => fits(value, schema)) ?? text;
}

const withCode = (words) =>
  words.split("`").map((text, index) => (index % 2 ? html("code", {}, text) : text));

// `change` gets the new value; undefined stands for the default.
function field(key, title, value, change) {
  const schema = content.declared[key];
  const choices = alternatives(schema).map(choicesOf);
  const text = (each) => (Array.isArray(each) ? each.join(", ") : `${each ?? ""}`);
  const options = choices.every(Boolean) && [...(schema.default === null ? [null] : []), ...choices.flat()];
  const control = options
    ? html(
        "select",
        { name: key, change: ({ target }) => change(options[target.selectedIndex] ?? undefined) },
        options.map((each) =>
          html("option", { selected: each === (value ?? schema.default) }, text(each ?? "not set")),
        ),
      )
    : html("input", {
        name: key,
        value: text(value),
        placeholder: text(schema.default),
        input: ({ target }) => change(target.value.trim() ? typed(target.value.trim(), schema) : undefined),
      });
  const help = hint(withCode(schema.description), !options && [" Takes ", withCode(schema.title), "."]);
  return html("label", { class: "field", "data-key": key }, html("span", {}, title), control, help);
}
