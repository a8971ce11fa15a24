// Turns the legal moves into things to click: cards, seats, spoons, the stock and buttons.
// Each gets its move in `data-move`, in the server's words.
import { RANK_WORDS, SUIT_WORDS, cardWords, suitSign } from "../assets/cards.js";
import { animate, byId, make, withAttributes } from "../assets/dom.js";
import { seatNode } from "../assets/table.js";
import { capitalised, words } from "../assets/words.js";

const SIGNS = { C: "♣", D: "♦", H: "♥", S: "♠" };
const SHAKE = { translate: ["0", "-4px", "4px", "-3px", "0"] };
const cardText = ([rank, suit]) => rank.replace("T", "10") + SIGNS[suit];
const all = (selector) => [...document.querySelectorAll(selector)];

let turn = null; // what is being asked: { frame, state, play, isShowing }

function question({ frame, state: { legal, kings }, isShowing }) {
  const canPlay = legal.some((move) => move.startsWith("play"));
  const rank = RANK_WORDS[frame.top.at(-2)], suit = SUIT_WORDS[frame.suit];
  switch (frame.phase) {
    case "turn":
      if (isShowing) return "Pick the match to show. You keep it, and draw one.";
      if (canPlay) return `Your turn: play ${suit}, or another ${rank}.`;
      return legal.includes("draw") ? "You have no match, so draw a card." : "You can neither play nor draw.";
    case "answer":
      return canPlay ? "Answer the Two with an Ace or a Two." : "A Two! Draw until you find an Ace or a Two.";
    case "show_king": return "You deal and hold a King. Pick it to show it, and name who starts.";
    case "name_starter": return "Pick the player who starts. It may be you.";
    case "target": return `Pick the player who draws ${kings + 1}.`;
    case "suit": return "Name the suit for your Eight.";
    case "spoons": return frame.race.flat().length ? "Somebody beat you to it. Grab another!" : "Spoons! Grab one from the table.";
    case "call": return "Call the card that you played.";
    case "reversal": return "Play has reversed, so it is no longer your turn.";
    case "razz": return `${frame.due} They would draw 1.`;
  }
}

/** The moves that have a button, with its label. The first is the one to stress, if it is marked. */
function buttonLabels({ phase, top }) {
  switch (phase) {
    case "turn": return { draw: "Draw a card", pass: "Pass" };
    case "answer": return { draw: "Hunt" };
    case "suit": {
      const suits = Object.entries(SUIT_WORDS).map(([suit, word]) => [`name ${word}`, suitLabel(suit, word)]);
      return { ...Object.fromEntries(suits), pass: "Say nothing" };
    }
    case "call":
      return {
        "call rank": `${RANK_WORDS[top.at(-2)]}!`,
        "call roller coaster": "Roller coaster!",
        "call spoons": "Spoons!",
        "call repeat": "Repeat!",
        pass: "Say nothing",
      };
    case "reversal": return { pass: "Wait", "jump in": "Play on anyway" };
    case "razz": return { razz: "Razz!", pass: "Let it go" };
    default: return {};
  }
}

const suitLabel = (suit, word) => make("span", "suit-label", suitSign(suit), make("span", "", capitalised(word)));

function offer(node, move, label) {
  node.classList.add("offered");
  node.onclick = (event) => {
    if (event.detail <= 1) turn?.play(move); // a double click makes one move
  };
  return withAttributes(node, { role: "button", tabindex: 0, "data-move": move, ...(label && { "aria-label": label }) });
}

function refuse(node, reason) {
  node.classList.add("refused");
  withAttributes(node, { title: reason, tabindex: 0 });
  node.onclick = (event) => {
    if (event.detail > 1) return;
    tell("objection", reason);
    animate(node, SHAKE, { duration: 250 });
  };
}

function withdraw(node) {
  node.classList.remove("offered", "refused", "hinted");
  for (const name of ["role", "tabindex", "data-move", "aria-label", "title"]) node.removeAttribute(name);
  node.onclick = null;
}

function tell(kind, text, names = []) {
  byId("prompt").className = kind;
  byId("prompt").replaceChildren(...words(text, names));
}

function toggleShowing() {
  turn.isShowing = !turn.isShowing;
  draw();
}

/** To draw while holding a match, one must show it. With several, a second click says which. */
function showButton(shows) {
  if (shows.length === 1) {
    const label = make("span", "", ...words(`Show ${cardText(shows[0].slice(-2))} and draw`, []));
    return withAttributes(offer(make("button", "", label), shows[0]), { id: "show" });
  }
  const button = make("button", "offered", turn.isShowing ? "Play instead" : "Show a match and draw");
  button.onclick = (event) => event.detail <= 1 && toggleShowing();
  return withAttributes(button, { id: "show" });
}

function offerButtons({ frame, state: { legal } }) {
  const labels = Object.entries(buttonLabels(frame)).filter(([move]) => legal.includes(move));
  const buttons = labels.map(([move, label]) => offer(make("button", legal.length === 1 ? "primary" : "", label), move));
  const shows = legal.filter((move) => move.startsWith("show"));
  if (frame.phase === "turn" && shows.length) buttons.push(showButton(shows));
  byId("buttons").replaceChildren(...buttons);
}

function offerCards({ frame, state: { legal, objections }, isShowing }) {
  if (!["turn", "answer", "show_king"].includes(frame.phase)) return;
  const verb = isShowing || frame.phase === "show_king" ? "show" : "play";
  const otherwise = frame.phase === "answer" ? "Only an Ace or a Two answers a Two." : "The dealer must first show a King.";
  for (const slot of byId("hand").children) {
    const name = slot.firstChild.dataset.card, move = `${verb} ${name}`;
    if (legal.includes(move)) offer(slot, move, `${capitalised(verb)} the ${cardWords(name)}`);
    else refuse(slot, objections[move] ?? otherwise);
  }
  const stock = document.querySelector(".stock");
  if (legal.includes("draw")) offer(stock, "draw", "Draw from the stock");
  else stock.onclick = () => tell("objection", objections.draw ?? question(turn));
}

function offerSeatsAndSpoons({ state: { legal, names } }) {
  for (const move of legal) {
    const [kind, number] = move.split(" ");
    if (kind === "seat") offer(seatNode(number), move, `Name seat ${number}, ${names[number]}`);
    if (kind === "spoon") offer(document.querySelector(`[data-spoon="${number}"]`), move, `Grab spoon ${number}`);
  }
}

function clear() {
  byId("buttons").replaceChildren();
  all(".slot, .stock, .seat, .spoon").forEach(withdraw);
}

function draw() {
  clear();
  offerButtons(turn);
  offerCards(turn);
  offerSeatsAndSpoons(turn);
  tell("question", question(turn), turn.state.names);
  byId("hint").disabled = false;
  if (document.body.matches(".keyboard") && !document.querySelector("dialog[open]")) choices()[0]?.focus();
}

/** The controls in the order that the arrow keys visit them. The stock only repeats a button. */
export const choices = () => all("#game .offered:not(.stock)");

/** Asks for a move at this frame, and calls `play` with the one that is chosen. */
export function offerMoves(frame, state, play) {
  turn = { frame, state, play, isShowing: false };
  draw();
}

/** Offers nothing, and says what the table is waiting for. */
export function withdrawMoves(text, names) {
  turn = null;
  clear();
  tell("note", text, names);
  byId("hint").disabled = true;
}

export function showHint({ agent, moves }) {
  const [best] = moves;
  if (turn.frame.phase === "turn") {
    const hasToggle = byId("show") && !byId("show").dataset.move;
    turn.isShowing = Boolean(hasToggle) && best.move.startsWith("show");
    draw();
  }
  const likely = moves.filter((each) => each === best || each.chance >= 0.005);
  tell("advice", likely.map((each) => `${each.words} ${Math.round(100 * each.chance)}%`).join(" · "), turn.state.names);
  byId("prompt").prepend(make("bdi", "adviser", `${agent}:`), " ");
  const control = choices().find((node) => node.dataset.move === best.move);
  control.classList.add("hinted");
  if (document.body.matches(".keyboard")) control.focus();
}
