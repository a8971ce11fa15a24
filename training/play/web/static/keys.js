// The keyboard. Each key clicks a control that the mouse could click too.
import { byId } from "../assets/dom.js";
import { choices } from "./controls.js";

const STEPS = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };

function moveFocus(step) {
  const controls = choices(), place = controls.indexOf(document.activeElement);
  controls.at(place < 0 ? Math.min(step, 0) : (place + step) % controls.length)?.focus();
}

function controlFor(key) {
  const withMove = (...moves) => choices().find((node) => moves.includes(node.dataset.move));
  if (/^\d$/.test(key)) return withMove(`seat ${key}`, `spoon ${key}`);
  if (key === "d") return withMove("draw") ?? byId("show");
  if (key === "h") return byId("hint");
  if (key === "enter" || key === " ") return document.activeElement.closest(".offered, .refused");
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  document.body.classList.add("keyboard");
  if (byId("game").hidden || event.target.closest("dialog, select")) return;
  const control = controlFor(event.key.toLowerCase());
  if (control || event.key in STEPS) event.preventDefault();
  if (event.key in STEPS) moveFocus(STEPS[event.key]);
  else if (!event.repeat) control?.click(); // a key that is held makes one move
}

export function listenToKeys() {
  addEventListener("keydown", onKey);
  addEventListener("pointerdown", () => document.body.classList.remove("keyboard"));
}
