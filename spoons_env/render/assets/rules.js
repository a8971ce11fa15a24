// The rules in force, in a line and on a sheet. `rules` has the fields of Python's `Rules`.
import { RANK_WORDS, SUIT_WORDS, card } from "./cards.js";
import { make } from "./dom.js";
import { counted, listed } from "./words.js";

export const ALL_POWERS = "KQJT82";
export const FULL_DECK = "23456789TJQKA/CDHS/2";
const USUAL_TURNS = 1000;
const POWERS = {
  KS: "Name a player, who draws 2, and 1 more for each King under yours.",
  QH: "Play changes direction.",
  JC: "Everybody picks a spoon in secret. A tie goes to the Jack's player, or else by lot. Whoever gets none draws 1.",
  TD: "Take another turn.",
  "8S": "Wild: play it on any turn, and name the suit.",
  "2H": "The next player must play an Ace or a Two, and draws until one comes.",
};
const POINTS = "Tens and Eights cost 30, picture cards 20, Aces and Twos 10, and the others 5.";
const RACE =
  "Everybody picks a spoon in secret, and there is one too few. A spoon goes to the dealer if they " +
  "picked it, and otherwise by lot. Those without pick again.";
const CALLS = { Q: "“Roller coaster!” for a Queen", J: "“Spoons!” for a Jack", T: "“Repeat!” for a Ten" };

const hasPower = ({ powers, deck }, rank) => powers.includes(rank) && deck.split("/")[0].includes(rank);

function etiquette(rules) {
  const calls = Object.entries(CALLS).filter(([rank]) => hasPower(rules, rank)).map(([, call]) => call);
  return [
    `Call each card that you play${calls.length ? `: ${listed([...calls, "its rank for any other"])}` : " by its rank"}.`,
    hasPower(rules, "8") && "Name a suit for an Eight.",
    hasPower(rules, "Q") && "Do not play on after a reversal.",
    "Whoever slips draws 1 if somebody razzes them.",
  ].filter(Boolean).join(" ");
}

/** The rules that come up only as a round starts or ends. */
function smallPrint(rules) {
  return [
    rules.powers && "The card that starts the pile has no power, and nor has a player's last card.",
    hasPower(rules, "Q") && "If the dealer holds a Queen, play starts reversed.",
    hasPower(rules, "K") && "A dealer who holds a King shows it, and names who starts.",
  ].filter(Boolean).join(" ");
}

export function goal({ target_score, max_rounds }) {
  const limit = `once a player has ${target_score}`;
  if (max_rounds === 1) return "The lowest score after one round wins";
  return `The lowest score wins, ${max_rounds ? `after ${max_rounds} rounds or ${limit}` : limit}`;
}

function deckWords(deck) {
  const [ranks, suits, copies] = deck.split("/");
  const rankList = [...ranks].join(" ").replace("T", "10");
  const suitList = [...suits].map((suit) => SUIT_WORDS[suit]).join(", ");
  return `Deck: ${rankList} of ${suitList}, ${copies === "1" ? "once" : "twice"} each`;
}

/** Each way in which these rules are not the usual ones. */
export function departures(rules) {
  const plain = [...ALL_POWERS].filter((rank) => !rules.powers.includes(rank));
  const plainWords = listed(plain.map((rank) => `${RANK_WORDS[rank]}s`));
  return [
    rules.race_only && "The race alone: its loser scores 100",
    rules.etiquette && "Etiquette: calls and razzes",
    plain.length > 0 && (rules.powers ? `${plainWords} have no power` : "No card has a power"),
    rules.hand_size && `Hands of ${counted(rules.hand_size, "card")}`,
    rules.deck !== FULL_DECK && deckWords(rules.deck),
    !rules.reshuffle && "The pile is reused unshuffled",
    rules.max_turns !== USUAL_TURNS && `A round stops after ${counted(rules.max_turns, "turn")}`,
  ].filter(Boolean);
}

export function rulesLine(rules) {
  return [make("span", "", goal(rules)), ...departures(rules).map((text) => make("span", "departure", text))];
}

const step = (title, text) => make("li", "", make("b", "", title), " ", text);

function powerList(rules) {
  const inForce = Object.entries(POWERS).filter(([[rank]]) => hasPower(rules, rank));
  return make("ul", "powers", ...inForce.map(([name, text]) =>
    make("li", "", card(name, rules.powers), make("p", "", make("b", "", RANK_WORDS[name[0]]), text))));
}

/** How to play, for somebody who has never heard of the game. */
export function rulesSheet(rules) {
  const ending = step("Stay low.", `${goal(rules)}.`);
  if (rules.race_only) {
    const loss = step("Do not miss out.", "The one left without a spoon scores 100.");
    return [make("ol", "steps", step("Pick a spoon.", RACE), loss, ending)];
  }
  const steps = make("ol", "steps",
    step("Match the pile.", "On your turn, play a card of the same suit or rank as the top one."),
    step("Or draw.", "With no match, draw a card. To keep a match and draw, you must show it."),
    step("Go out first.", `When one hand is empty, the others score their cards. ${POINTS}`),
    ending,
    rules.etiquette ? step("Mind your manners.", etiquette(rules)) : "");
  const notes = departures({ ...rules, etiquette: false }).map((text) => make("p", "departure", `${text}.`));
  return [steps, powerList(rules), make("p", "note small-print", smallPrint(rules)), ...notes];
}
