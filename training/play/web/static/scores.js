// The dialog after a round: the standings, and a review of the visitor's costliest moves.
import { SUIT_WORDS, card, cardsIn, chip } from "../assets/cards.js";
import { byId, make, openDialog } from "../assets/dom.js";
import { verdict, who, words } from "../assets/words.js";
import { ask } from "./api.js";

const METHOD = "Each move was played out many times, with expert in every seat. The percentage is what the better one adds to your chance to win.";
const BY_ROUND = "The match was all but decided, so these count the round alone.";

const note = (text) => make("p", "note", text);
let latestReview = null;

const totalsAfter = (round, { names, results }) => results[round]?.scores ?? names.map(() => 0);

function drawStandings(round, state, isOver) {
  const totals = totalsAfter(round, state), result = state.results[round];
  const row = (tag, ...cells) => make("tr", "", ...cells.map((cell) => make(tag, "", cell)));
  const rows = [...totals.keys()].sort((a, b) => totals[a] - totals[b]).map((seat) => {
    const node = row("td", who(seat, state.names), `+${result?.points[seat] ?? 0}`, String(totals[seat]));
    const left = cardsIn(result?.hands[seat] ?? "");
    if (left.length) node.firstChild.append(make("div", "chips", ...left.map(chip)));
    node.classList.toggle("own", seat === state.seat);
    node.classList.toggle("winner", isOver && totals[seat] === Math.min(...totals));
    return node;
  });
  const why = make("caption", "note", ...words(result?.why.join(" ") ?? "", state.names));
  byId("standings").replaceChildren(why, row("th", "Player, and cards left", "Round", "Total"), ...rows);
}

function mistakeNode(mistake, { names, rules }) {
  const named = mistake.top[1] === mistake.suit ? "pile" : SUIT_WORDS[mistake.suit];
  return make("li", "",
    make("div", "then", card(mistake.top, rules.powers), make("span", "note", named)),
    make("div", "", verdict(mistake, names), make("div", "chips", ...mistake.hand.map(chip)),
      mistake.hintedBy ? note(`You had a hint here. It was ${mistake.hintedBy}'s opinion, from which this review can differ.`) : ""));
}

function reviewNodes(found, state) {
  if (!found.length) return [note("None: no other move was clearly better than yours.")];
  const isByRound = found[0].of === "round";
  return [
    note(`${METHOD}${isByRound ? ` ${BY_ROUND}` : ""}`),
    make("ol", "", ...found.map((each) => mistakeNode(each, state))),
  ];
}

async function drawReview(round, state) {
  const show = (...nodes) => byId("review").replaceChildren(make("h2", "", "Your costliest moves"), ...nodes);
  byId("review").hidden = state.rules.race_only;
  if (round < 0) return show(note("They will be here when the round is over."));
  show(make("p", "note pending", "Playing each of your moves out…"));
  const review = (latestReview = ask(`review/${round}`).then(
    (found) => reviewNodes(found, state),
    (error) => [note(error.message)]));
  const nodes = await review;
  if (review === latestReview) show(...nodes);
}

function title(round, state, isOver) {
  if (!isOver) return round < 0 ? "No scores yet" : `Round ${round + 1} is over`;
  const totals = totalsAfter(round, state), best = Math.min(...totals);
  const ahead = totals.filter((total) => total < totals[state.seat]).length;
  if (ahead) return `You came ${["second", "third", "fourth", "fifth", "sixth", "seventh", "eighth"][ahead - 1]}`;
  return totals.filter((total) => total === best).length > 1 ? "You share the win!" : "You win!";
}

/** Opens the dialog at a finished round, or at -1 before any. It resolves when that is closed. */
export function showScores(lastRound, state, { isOver, goOn }) {
  const rounds = Array.from({ length: lastRound + 1 }, (_, round) => new Option(`Round ${round + 1}`, round));
  const showRound = (round) => {
    const isFinal = isOver && round === lastRound;
    byId("scores-title").textContent = title(round, state, isFinal);
    drawStandings(round, state, isFinal);
    drawReview(round, state);
  };
  byId("reviewed").replaceChildren(...rounds);
  byId("reviewed").value = lastRound;
  byId("reviewed").hidden = lastRound < 1;
  byId("reviewed").onchange = ({ target }) => showRound(Number(target.value));
  byId("replay").hidden = byId("again").hidden = !isOver;
  byId("go-on").textContent = goOn;
  showRound(lastRound);
  openDialog(byId("scores"));
  return new Promise((resolve) => byId("scores").addEventListener("close", resolve, { once: true }));
}
