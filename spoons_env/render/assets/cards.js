// Cards, suits and spoons, drawn as shapes so that they look alike on every system.
import { make, shape, withAttributes } from "./dom.js";

export const FACE_DOWN = "??";
export const SUIT_WORDS = { C: "clubs", D: "diamonds", H: "hearts", S: "spades" };
export const RANK_WORDS = {
  2: "Two", 3: "Three", 4: "Four", 5: "Five", 6: "Six", 7: "Seven", 8: "Eight", 9: "Nine",
  T: "Ten", J: "Jack", Q: "Queen", K: "King", A: "Ace",
};

// Each fills a square of 100 around the origin.
const SUIT_PATHS = {
  C: "M-5 8A23 23 0 1 1-19-12 23 23 0 1 1 19-12 23 23 0 1 1 5 8Q5 36 18 48H-18Q-5 36-5 8Z",
  D: "M0-50Q18-22 40 0 18 22 0 50-18 22-40 0-18-22 0-50Z",
  H: "M0 48C-14 26-48 6-48-20-48-52-8-54 0-24 8-54 48-52 48-20 48 6 14 26 0 48Z",
  S: "M0-50C12-28 46-12 46 12 46 36 14 40 4 20Q6 40 17 49H-17Q-6 40-4 20C-14 40-46 36-46 12-46-12-12-28 0-50Z",
};
const SPOON_PATH =
  "M0 1C9 1 14 12 14 23 14 33 8 39 3 43 1 58 6 80 6 91 6 101-6 101-6 91-6 80-1 58-3 43-8 39-14 33-14 23-14 12-9 1 0 1Z";
const HEADGEAR = {
  K: "M-19-14-23-38-11-27 0-42 11-27 23-38 19-14Z",
  Q: "M-18-14-22-31Q-12-22-8-33L0-39 8-33Q12-22 22-31L18-14Z",
  J: "M-22-13Q-24-32 0-31 8-31 12-29 16-41 27-41 25-31 18-26 23-21 21-13Z",
};
// Pips as [column, row], each from -1 to 1.
const pairs = (...rows) => rows.flatMap((row) => [[-1, row], [1, row]]);
const PIPS = {
  2: [[0, -1], [0, 1]],
  3: [[0, -1], [0, 0], [0, 1]],
  4: pairs(-1, 1),
  5: [...pairs(-1, 1), [0, 0]],
  6: pairs(-1, 0, 1),
  7: [...pairs(-1, 0, 1), [0, -0.5]],
  8: [...pairs(-1, 0, 1), [0, -0.5], [0, 0.5]],
  9: [...pairs(-1, -1 / 3, 1 / 3, 1), [0, 0]],
  T: [...pairs(-1, -1 / 3, 1 / 3, 1), [0, -2 / 3], [0, 2 / 3]],
};
const POWER_LABELS = { K: "draw 2+", Q: "reverse", J: "spoons!", T: "again", 8: "wild", 2: "A or 2" };

/** A frame writes several cards as one string, such as "KH7S". */
export const cardsIn = (text) => text.match(/../g) ?? [];
export const cardWords = ([rank, suit]) => `${RANK_WORDS[rank]} of ${SUIT_WORDS[suit]}`;
const rankText = (rank) => rank.replace("T", "10");
const colourOf = (suit) => ("DH".includes(suit) ? "red" : "black");

function pip(suit, x, y, size) {
  return shape("path", { d: SUIT_PATHS[suit], transform: `translate(${x} ${y}) scale(${size / 100})` });
}

export function suitSign(suit) {
  const attributes = { class: `sign ${colourOf(suit)}`, viewBox: "-50 -50 100 100" };
  return shape("svg", { ...attributes, role: "img", "aria-label": SUIT_WORDS[suit] }, pip(suit, 0, 0, 100));
}

export function spoonSign() {
  return shape("svg", { class: "spoon-sign", viewBox: "-16 0 32 100", "aria-hidden": true },
    shape("path", { d: SPOON_PATH }),
    shape("ellipse", { class: "bowl", cx: 0, cy: 21, rx: 9.5, ry: 15 }),
    shape("path", { class: "shine", d: "M-6 22Q-6 12-1 9" }));
}

function portrait(rank, suit) {
  return shape("g", { transform: "translate(62 68)" },
    shape("rect", { class: "canvas", x: -28, y: -50, width: 58, height: 96, rx: 5 }),
    shape("path", { class: "hair", d: `M-17-16H17L21 ${rank === "Q" ? 20 : 5}H-21Z` }),
    shape("path", { d: "M-27 46Q-27 15 0 14 28 15 29 46Z" }),
    shape("ellipse", { class: "skin", cx: 0, cy: -2, rx: 14, ry: 17 }),
    rank === "K" ? shape("path", { class: "beard", d: "M-14 0Q0 12 14 0 13 18 0 22-13 18-14 0Z" }) : "",
    shape("path", { class: "features", d: "M-6-5v2M6-5v2M-3 7q3 2 6 0" }),
    shape("path", { class: rank === "J" ? "" : "gold", d: HEADGEAR[rank] }),
    shape("g", { class: "crest" }, pip(suit, 1, 34, 15)));
}

function centre(rank, suit) {
  if (rank in HEADGEAR) return [portrait(rank, suit)];
  if (rank === "A") return [pip(suit, 55, 76, 52)];
  return PIPS[rank].map(([column, row]) => pip(suit, 60 + 18 * column, 66 + 38 * row, 20));
}

/** A whole card. If its rank is among `powers`, its power is printed on it. */
export function card(name, powers = "") {
  if (name === FACE_DOWN) return make("div", "card back");
  const [rank, suit] = name;
  const index = { class: "index", x: 17, y: 30, ...(rank === "T" && { textLength: 27, lengthAdjust: "spacingAndGlyphs" }) };
  const face = shape("svg", { viewBox: "0 0 100 140", "aria-hidden": true },
    shape("text", index, rankText(rank)),
    pip(suit, 17, 47, 21),
    ...centre(rank, suit),
    powers.includes(rank) ? shape("text", { class: "power", x: 50, y: 133 }, POWER_LABELS[rank]) : "");
  return described(make("div", `card ${colourOf(suit)}`, face), name);
}

/** A small card, for another player's hand. */
export function chip(name) {
  if (name === FACE_DOWN) return make("div", "chip back");
  const [rank, suit] = name;
  return described(make("div", `chip ${colourOf(suit)}`, rankText(rank), suitSign(suit)), name);
}

function described(node, name) {
  return withAttributes(node, { role: "img", "aria-label": cardWords(name), "data-card": name });
}
