const UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];
const dateAndTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const oneDecimal = new Intl.NumberFormat(undefined, { maximumFractionDigits: 1 });

/** @param {number} size */
export function bytes(size) {
  let unit = 0;
  while (size >= 1024 ** (unit + 1) && unit < UNITS.length - 1) unit += 1;
  return `${oneDecimal.format(size / 1024 ** unit)} ${UNITS[unit]}`;
}

/** @param {string} iso */
export function dateTime(iso) {
  return dateAndTime.format(new Date(iso));
}

/**
 * "1 item", "2 items".
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  return `${oneDecimal.format(number)} ${noun}${number === 1 ? "" : "s"}`;
}
