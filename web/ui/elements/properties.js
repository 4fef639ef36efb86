// Frameworks set a property wherever there is one, and an attribute, as text, only where there is none.

/**
 * Gives attributes a property each, in camel case.
 * @param {typeof HTMLElement} Element
 * @param {{texts: string[], flags?: string[]}} attributes
 */
export function reflect(Element, { texts, flags = [] }) {
  for (const name of [...texts, ...flags]) {
    const isFlag = flags.includes(name);
    Object.defineProperty(Element.prototype, name.replace(/-(.)/g, (_, first) => first.toUpperCase()), {
      get() {
        return isFlag ? this.hasAttribute(name) : (this.getAttribute(name) ?? "");
      },
      set(value) {
        if (isFlag) this.toggleAttribute(name, value === "" || (Boolean(value) && value !== "false"));
        else if (value == null) this.removeAttribute(name);
        else this.setAttribute(name, value);
      },
    });
  }
}

/**
 * A property that was set before the element was defined hides the accessor.
 * @param {HTMLElement} element
 */
export function adoptProperties(element) {
  for (const [name, value] of Object.entries(element)) {
    if (!Object.getOwnPropertyDescriptor(Object.getPrototypeOf(element), name) && name !== "token") continue;
    Reflect.deleteProperty(element, name);
    Reflect.set(element, name, value);
  }
}
