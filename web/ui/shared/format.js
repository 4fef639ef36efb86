const UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];

/** @param {string} [locale] by default the browser's */
export function formatsOf(locale, units = UNITS) {
  const dateAndTime = new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeStyle: "short" });
  const { format: number } = new Intl.NumberFormat(locale, { maximumFractionDigits: 1 });
  return {
    number,
    /** @param {number} size */
    bytes(size) {
      let unit = 0;
      while (size >= 1024 ** (unit + 1) && unit < units.length - 1) unit += 1;
      return `${number(size / 1024 ** unit)} ${units[unit]}`;
    },
    /** @param {string} iso */
    dateTime: (iso) => dateAndTime.format(new Date(iso)),
  };
}

const formats = formatsOf();
export const { bytes, dateTime } = formats;

/**
 * "1 item", "2 items".
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  return `${formats.number(number)} ${noun}${number === 1 ? "" : "s"}`;
}
