// Elements and words. A model's text only ever becomes a text node.

/** @typedef {HTMLElement | string} Content */

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} selector a tag and its classes, as in "span.dot.new"
 * @param {...Content} children
 */
export function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children);
  return made;
}

/**
 * @param {string} selector
 * @param {() => void} action
 * @param {...Content} children
 */
export function button(selector, action, ...children) {
  const made = element(selector, ...children);
  made.addEventListener("click", action);
  return made;
}

/**
 * @param {string} selector
 * @param {Content[][]} rows
 * @param {string[]} [headings]
 */
export function table(selector, rows, headings) {
  const made = element(selector);
  if (headings) made.append(element("tr", ...headings.map(heading => element("th", heading))));
  for (const row of rows) made.append(element("tr", ...row.map(cell => element("td", cell))));
  return made;
}

/**
 * A heading and what follows it, or nothing if nothing does.
 * @param {string} heading
 * @param {HTMLElement[]} parts
 */
export function topic(heading, parts) {
  return parts.some(part => part.hasChildNodes()) ? [element("h3", heading), ...parts] : [];
}

const NUMBERS = new Intl.NumberFormat("en");

/** @param {number} number */
export function numberText(number) {
  return NUMBERS.format(number);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${numberText(count)} ${noun}${count === 1 ? "" : "s"}`;
}
