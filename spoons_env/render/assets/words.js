// Names, news and numbers as text.
import { make } from "./dom.js";

const NEWS_FRAMES = 20;
const BADGE_COLOURS = ["Blue", "Orange", "Green", "Pink", "Violet", "Teal", "Yellow", "Grey"]; // as in base.css

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const listed = (items) => new Intl.ListFormat("en-GB").format(items);
export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
export const badge = (seat) => make("span", `badge seat-${seat}`, String(seat));

/** Players who have the same name are told apart by their badges' colours. */
export function distinct(names) {
  const isShared = (name) => names.indexOf(name) !== names.lastIndexOf(name);
  return names.map((name, seat) => (isShared(name) ? `${BADGE_COLOURS[seat]} ${name}` : name));
}

export function who(seat, names) {
  const node = make("span", "who", badge(seat), make("bdi", "", names[seat]));
  node.title = names[seat];
  return node;
}

/** A sentence from Python as nodes: @2 becomes that seat's name, and a card stands out. */
export function words(text, names) {
  return text.split(/(@\d|\w+[♣♦♥♠])/).map((part, i) => {
    if (i % 2 === 0) return part;
    if (part[0] === "@") return who(Number(part[1]), names);
    return make("span", `named ${/[♦♥]/.test(part) ? "red" : "black"}`, part);
  });
}

/** What has happened up to frame `at`. The newest move comes first, so it is never cut off. */
export function drawNews(box, frames, at, names, knows = () => true) {
  const moves = frames.slice(Math.max(at - NEWS_FRAMES, 0), at + 1).map((frame) => {
    const lines = frame.news.filter((line) => typeof line === "string" || knows(line[0]));
    return lines.map((line) => (typeof line === "string" ? line : line[1])).join(" ");
  });
  box.replaceChildren(...moves.filter(Boolean).reverse().map((text) => make("p", "", ...words(text, names))));
  box.scrollTop = 0;
}

/** What a better move was worth, where `cost` is a difference of two chances to win. */
export function verdict({ made, better, cost, of }, names) {
  const line = (label, ...parts) => make("p", "", make("span", "note", label), " ", ...parts);
  return make("div", "verdict",
    line("Chosen:", ...words(made, names)),
    line("Better:", ...words(better, names)),
    make("p", "worth", `+${(100 * cost).toFixed(1)}% chance to win the ${of}`));
}
