// Settings, held as {"section.key": value}, written as YAML and as a shell command.

// JSON is YAML, but for a few characters that YAML refuses or takes for the end of a line.
function yamlValue(value) {
  if (Array.isArray(value)) return `[${value.map(yamlValue).join(", ")}]`;
  if (value && typeof value === "object") {
    return `{${Object.entries(value)
      .map((pair) => pair.map(yamlValue).join(": "))
      .join(", ")}}`;
  }
  const isPlain = /^([a-z_/][\w./+-]*|\d+\.\.\d+|[\d.]+%)$/i.test(value);
  if (typeof value === "string" && isPlain && !/^(true|false|null|yes|no|on|off)$/i.test(value)) return value;
  const escaped = (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value).replace(/[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g, escaped);
}

function yamlOf(settings) {
  let section;
  return Object.entries(settings)
    .map(([name, value]) => {
      const [own, key] = name.split(".");
      const heading = own === section ? "" : `${(section = own)}:\n`;
      return `${heading}  ${key}: ${yamlValue(value)}\n`;
    })
    .join("");
}

const shellWord = (word) => (/^[\w./=%+-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`);
const commandOf = (settings) =>
  ["tsclust", "run", ...Object.entries(settings).map(([key, value]) => `${key}=${yamlValue(value)}`)]
    .map(shellWord)
    .join(" ");
