// Building elements. Strings only ever become text nodes, so a label cannot become markup.

export const byId = (id) => document.getElementById(id);

/** el("li.row.selected", {onclick}, "text", child). Children that are false or null are left out. */
export function el(selector, { style = {}, data = {}, ...properties } = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes.filter(Boolean));
  Object.assign(element.dataset, data);
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  element.append(...children.flat().filter(Boolean));
  return element;
}

/** Replace an element's children. The keyboard's focus stays on the control in the same place. */
export function fill(parent, children) {
  const controls = () => [...parent.querySelectorAll("button, select, input")];
  const place = controls().indexOf(document.activeElement);
  parent.replaceChildren(...children.filter(Boolean));
  if (place >= 0) (controls()[place] ?? controls().at(-1))?.focus();
}

export const when = (condition, className) => (condition ? `.${className}` : "");
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** A render function that runs only when one of `inputs()` is another value than last time. */
export function onChange(inputs, render) {
  let last = [];
  return () => {
    const now = inputs();
    if (now.some((value, place) => value !== last[place])) render();
    last = now;
  };
}
