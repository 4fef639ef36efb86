// JSON.parse rounds a number of more than 15 digits, so numbers go through it as marked strings.
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/**
 * One member of a JSON object, indented, with every number as it was written.
 * @param {string} json
 * @param {string} member
 */
export function indentMember(json, member) {
  const marked = json.replace(STRING_OR_NUMBER, (it) => (it[0] === '"' ? `"s${it.slice(1)}` : `"n${it}"`));
  const indented = JSON.stringify(JSON.parse(marked)[`s${member}`], null, 2);
  return indented.replace(STRING_OR_NUMBER, (it) => (it[1] === "s" ? `"${it.slice(2)}` : it.slice(2, -1)));
}
