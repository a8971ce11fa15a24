// Draws one frame of a `Film`. The replay page and the live table both use it.
import { FACE_DOWN, SUIT_WORDS, card, cardsIn, chip, spoonSign, suitSign } from "./cards.js";
import { animate, byId, make, shape, withAttributes } from "./dom.js";
import { badge, counted, who, words } from "./words.js";

// How many of the other players sit on the left, and as many on the right, by the table's size.
const ON_EACH_SIDE = { 3: 0, 4: 1, 5: 1, 6: 1, 7: 2, 8: 2 };
const LEAST_STEP = 0.42; // the share of a card that shows in a crowded hand
const MOST_BACKS = 12, MOST_FLYING = 6;
const ARROW = "M12 8A14 14 0 1 1 13-5M15-15 13.5-4 3-6";

const handOf = (frame, seat) => cardsIn(frame[`hand${seat}`]);

/** The seat's cards as nodes. Of a hand that is not known, only the shown cards are face up. */
function cardNodes(frame, seat, { knows }, draw) {
  const hand = handOf(frame, seat), shown = cardsIn(frame[`shown${seat}`]);
  const names = knows(seat) ? hand : hand.map((_, i) => shown[i] ?? FACE_DOWN);
  return names.map((name, i) => {
    const node = draw(name);
    node.classList.toggle("shown", shown.includes(name) && names.indexOf(name) === i);
    return node;
  });
}

function smallHand(frame, seat, view) {
  const nodes = cardNodes(frame, seat, view, chip);
  const backs = nodes.filter((node) => node.matches(".back"));
  const fan = backs.length ? make("div", "fan", ...backs.slice(0, MOST_BACKS)) : "";
  return make("div", "chips", ...nodes.filter((node) => !backs.includes(node)), fan);
}

function plate(frame, seat, view) {
  const size = handOf(frame, seat).length, hasCards = !view.rules.race_only;
  const remark = frame.loser === null && frame.says.find(([speaker]) => speaker === seat); // or it would cover the race's result
  const facts = make("div", "facts",
    hasCards ? make("span", size === 1 ? "size last" : "size", counted(size, "card")) : "",
    make("span", "total", `${frame.scores[seat]} pts`),
    frame.points.length ? make("span", "scored", `+${frame.points[seat]}`) : "");
  const node = make("div", "seat", who(seat, view.names), facts,
    hasCards && seat !== view.bottom ? smallHand(frame, seat, view) : "",
    frame.dealer === seat ? withAttributes(make("span", "dealer", "D"), { title: "The dealer" }) : "",
    remark ? make("span", "bubble", ...words(remark[1], view.names)) : "");
  node.classList.toggle("acts", frame.acts.includes(seat) && frame.phase !== "");
  node.classList.toggle("loser", frame.loser === seat);
  return withAttributes(node, { "data-seat": seat });
}

const labelled = (className, node, label) => make("div", className, node, make("span", "label", label));

function piles(frame, { rules }) {
  const top = cardsIn(frame.top).map((name, i, all) => {
    const node = card(name, rules.powers), depth = frame.pile - all.length + i;
    node.style.rotate = `${((depth * 7) % 13) - 6}deg`; // each keeps its own tilt as the pile grows
    return node;
  });
  const clockwise = frame.way === 1;
  const arrow = shape("svg", { viewBox: "-22 -22 44 44", class: clockwise ? "" : "mirrored" }, shape("path", { d: ARROW }));
  return make("div", "piles",
    labelled("way", make("div", "disc", arrow), clockwise ? "clockwise" : "reversed"),
    labelled("stock", frame.stock ? card(FACE_DOWN) : make("div", "card empty"), `stock ${frame.stock}`),
    labelled("pile", make("div", "heap", ...top), `pile ${frame.pile}`),
    labelled("suit", make("div", "disc", suitSign(frame.suit)), SUIT_WORDS[frame.suit]));
}

function spoons(frame, { names }) {
  const row = frame.race.map(([winner, ...beaten], number) => {
    const isTaken = winner !== undefined;
    const holder = isTaken ? make("span", "won", badge(winner)) : "";
    const node = make("div", isTaken ? "spoon taken" : "spoon", spoonSign(), holder,
      make("span", "label", String(number)), make("span", "beaten", ...beaten.map(badge)));
    return withAttributes(node, { "data-spoon": number });
  });
  const hasEnded = frame.loser !== null;
  const result = hasEnded ? make("p", "result", "No spoon for ", who(frame.loser, names)) : "";
  const isOn = frame.phase === "spoons" || hasEnded;
  return withAttributes(make("div", isOn ? "on" : "", make("div", "spoons", ...row), result), { id: "race" });
}

/** Lays the hand out in as few rows as leave each card's corner in view. */
function fitHand() {
  const hand = byId("hand"), count = hand.children.length;
  if (!count) return;
  const width = hand.querySelector(".card").offsetWidth;
  const mostInARow = Math.max(Math.floor((hand.clientWidth - 0.6 * width - 8) / (LEAST_STEP * width)), 1);
  const rows = Math.ceil(count / mostInARow);
  hand.style.setProperty("--columns", Math.ceil(count / rows));
}
addEventListener("resize", fitHand);

/**
 * Fills #table and #hand. `view` has the `names` and the `rules`, the seat at the `bottom`, whose
 * hand is drawn large, and `knows(seat)`, which says whose cards are face up.
 */
export function drawTable(frame, view) {
  const count = view.names.length, side = ON_EACH_SIDE[count];
  const [own, ...others] = view.names.map((_, i) => plate(frame, (view.bottom + i) % count, view));
  const firstOnTheRight = others.length - side;
  document.body.classList.toggle("race-only", view.rules.race_only);
  byId("table").classList.toggle("full", count > 5);
  byId("table").replaceChildren(
    make("div", "seats left", ...others.slice(0, side)),
    make("div", "seats far", ...others.slice(side, firstOnTheRight)),
    make("div", "seats right", ...others.slice(firstOnTheRight)),
    make("div", "middle", view.rules.race_only ? "" : piles(frame, view), spoons(frame, view)),
    make("div", "seats near", own));
  const cards = cardNodes(frame, view.bottom, view, (name) => card(name, view.rules.powers));
  byId("hand").replaceChildren(...cards.map((node) => make("div", "slot", node)));
  fitHand();
}

export const seatNode = (seat) => document.querySelector(`.seat[data-seat="${seat}"]`);

/** The translation that would put one node's centre on another's. */
function offset(node, target) {
  const [from, to] = [node, target].map((each) => each.getBoundingClientRect());
  return `${to.x - from.x + (to.width - from.width) / 2}px ${to.y - from.y + (to.height - from.height) / 2}px`;
}

function dealTo(target, count, duration) {
  const stock = document.querySelector(".stock .card");
  for (let i = 0; i < Math.min(count, MOST_FLYING); i++) {
    const flying = make("div", "card back flying");
    stock.after(flying);
    const landed = { translate: offset(stock, target), scale: 0.5, opacity: 0.2 };
    const flight = animate(flying, [{ translate: "0 0" }, landed], { duration, delay: (i * duration) / 5 });
    if (flight) flight.onfinish = () => flying.remove();
    else flying.remove();
  }
}

function markNewCards(before, { bottom, knows }) {
  const held = handOf(before, bottom);
  for (const node of knows(bottom) ? byId("hand").querySelectorAll(".card") : []) {
    const place = held.indexOf(node.dataset.card);
    if (place >= 0) held.splice(place, 1);
    else node.classList.add("new");
  }
}

/** After `drawTable`, shows the cards travelling from where they were in the frame before. */
export function animateMove(before, frame, view, duration) {
  if (view.rules.race_only || before.round !== frame.round) return;
  const placeOf = (seat) => (seat === view.bottom ? byId("hand") : seatNode(seat));
  markNewCards(before, view);
  if (frame.played !== null) {
    const top = document.querySelector(".heap").lastChild;
    animate(top, [{ translate: offset(top, placeOf(frame.played)), scale: 0.7 }, {}], { duration });
  }
  for (const seat of view.names.keys()) {
    dealTo(placeOf(seat), handOf(frame, seat).length - handOf(before, seat).length, duration);
  }
}
