// Making elements. Strings only ever become text nodes, so no name can be taken for markup.

export const byId = (id) => document.getElementById(id);

export function make(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

export function withAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

export function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  node.append(...children);
  return withAttributes(node, attributes);
}

/** Plays an animation, unless the user has asked their system for less motion. */
export function animate(node, keyframes, options) {
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return null;
  return node.animate(keyframes, { easing: "cubic-bezier(0.2, 0.7, 0.3, 1)", ...options });
}

/** Lets a click outside a dialog, or on its `.close` buttons, close it. */
export function makeClosable(dialog) {
  dialog.onclick = (event) => {
    if (event.detail > 1) return; // the rest of the double click that opened it
    if (event.target === dialog || event.target.closest(".close")) dialog.close();
  };
}

/** Adds an entry to the history, so that Back uncovers the table and does not leave the site. */
export function coverTable() {
  const isInNotebook = self !== top;
  if (!isInNotebook && !history.state?.isCover) history.pushState({ ...history.state, isCover: true }, "");
}

export function openDialog(dialog) {
  coverTable();
  if (!dialog.open) dialog.showModal();
}

/** Back closes a dialog, or else calls `uncover`, which says whether it found anything to close. */
export function listenToBack(uncover = () => false) {
  addEventListener("popstate", () => {
    if (history.state?.isCover) return; // this is Forward
    const dialog = document.querySelector("dialog[open]");
    dialog?.close();
    const hasUncovered = uncover();
    if (!dialog && !hasUncovered) history.back(); // a button has closed it already
  });
}
