/**
 * A constructed style sheet: it needs no request, and no exception in a page's content security policy.
 * @param {TemplateStringsArray} source
 */
export function css([source]) {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(source);
  return sheet;
}
