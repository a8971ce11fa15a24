// Turns the legal moves into things to click: cards, seats, spoons, the stock and buttons.
// Each gets its move in `data-move`, in the server's words.
import { RANK_WORDS, SUIT_WORDS, cardWords, suitSign } from "../assets/cards.js";
import { animate, byId, make, withAttributes } from "../assets/dom.js";
import { seatNode } from "../assets/table.js";
import { capitalised, words } from "../assets/words.js";

const SHAKE = { translate: ["0", "-4px", "4px", "-3px", "0"] };
const ON_THE_TABLE = /^(play|show|seat|spoon) /; // the moves that need no button
const all = (selector) => [...document.querySelectorAll(selector)];

let turn = null; // what is being asked: { frame, state, play, isShowing }

function turnQuestion({ top, suit }, { legal, rules }) {
  const plays = legal.filter((move) => move.startsWith("play")).map((move) => move.slice(-2));
  const rank = top.at(-2);
  if (!plays.length) return legal.includes("draw") ? "You have no match, so draw a card." : "You can neither play nor draw.";
  if (legal.includes("draw")) return "You have no match. Play your wild Eight, or draw a card.";
  const hasWildCard = rules.powers.includes("8") && rank !== "8" && plays.some((card) => card[0] === "8");
  if (hasWildCard) return `Your turn: play ${SUIT_WORDS[suit]}, another ${RANK_WORDS[rank]}, or your wild Eight.`;
  return `Your turn: play ${SUIT_WORDS[suit]}, or another ${RANK_WORDS[rank]}.`;
}

function question({ frame, state, isShowing }) {
  switch (frame.phase) {
    case "turn": return isShowing ? "Pick the match to show. You keep it, and draw one." : turnQuestion(frame, state);
    case "answer":
      return state.legal.includes("draw") ? "A Two! Draw until you find an Ace or a Two." : "Answer the Two with an Ace or a Two.";
    case "show_king": return "You deal and hold a King. Pick it to show it, and name who starts.";
    case "name_starter": return "Pick the player who starts. It may be you.";
    case "target": return `Pick the player who draws ${state.kings + 1}.`;
    case "suit": return "Name the suit for your Eight.";
    case "spoons": return frame.race.flat().length ? "Pick again." : "Spoons! Pick one. Picks are secret, so take your time.";
    case "call": return "Call the card that you played.";
    case "reversal": return "Play has reversed, so it is no longer your turn.";
    case "razz": return `${frame.due} They would draw 1.`;
  }
}

function buttonLabel(move, { labels }) {
  const suit = Object.keys(SUIT_WORDS).find((each) => move === `name ${SUIT_WORDS[each]}`);
  if (suit) return make("span", "suit-label", suitSign(suit), make("span", "", capitalised(SUIT_WORDS[suit])));
  return make("span", "", ...words(labels[move], []));
}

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

function tell(kind, text, names = [], reasons = []) {
  const why = reasons.length ? make("span", "why", ...words(reasons.join(" "), names), " ") : "";
  byId("prompt").className = kind;
  byId("prompt").replaceChildren(why, ...words(text, names));
}

function toggleShowing() {
  turn.isShowing = !turn.isShowing;
  draw();
}

/** To draw while holding a match, one must show it. With several, a second click says which. */
function showButton(shows, state) {
  if (shows.length === 1) {
    return withAttributes(offer(make("button", "", buttonLabel(shows[0], state)), shows[0]), { id: "show" });
  }
  const button = make("button", "offered", turn.isShowing ? "Play instead" : "Show a match and draw");
  button.onclick = (event) => event.detail <= 1 && toggleShowing();
  return withAttributes(button, { id: "show" });
}

function offerButtons({ frame, state }) {
  const { legal } = state, moves = legal.filter((move) => !ON_THE_TABLE.test(move));
  if (frame.phase !== "reversal") moves.sort((a, b) => (a === "pass") - (b === "pass")); // the first has the focus
  const buttons = moves.map((move) => offer(make("button", legal.length === 1 ? "primary" : "", buttonLabel(move, state)), move));
  const shows = legal.filter((move) => move.startsWith("show"));
  if (frame.phase === "turn" && shows.length) buttons.push(showButton(shows, state));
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
    if (kind === "spoon") offer(document.querySelector(`[data-spoon="${number}"]`), move, `Pick spoon ${number}`);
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
  tell("question", question(turn), turn.state.names, turn.frame.why);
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
export function withdrawMoves(text, names, reasons) {
  turn = null;
  clear();
  tell("note", text, names, reasons);
  byId("hint").disabled = true;
}

/** Points at the adviser's favourite. It leaves alone what a click on a card does. */
export function showHint({ agent, moves, instead }) {
  if (!moves.length) return tell("advice", instead);
  const [best] = moves, likely = moves.filter((each) => each === best || each.chance >= 0.005);
  tell("advice", likely.map((each) => `${each.words} ${Math.round(100 * each.chance)}%`).join(" · "), turn.state.names);
  byId("prompt").prepend(make("span", "whose", "How strongly ", make("bdi", "adviser", agent), " favours each move:"), " ");
  const control = choices().find((node) => node.dataset.move === best.move) ?? byId("show");
  control.classList.add("hinted");
  if (document.body.matches(".keyboard")) control.focus();
}
