// The dialog after a round: the standings, and a review of the visitor's costliest moves.
import { SUIT_WORDS, card, chip } from "../assets/cards.js";
import { byId, make } from "../assets/dom.js";
import { verdict, who } from "../assets/words.js";
import { ask } from "./api.js";

let latestReview = null;

function totalsAfter(round, { names, points }) {
  return names.map((_, seat) => points.slice(0, round + 1).reduce((sum, each) => sum + each[seat], 0));
}

function drawStandings(round, state) {
  const totals = totalsAfter(round, state);
  const row = (tag, ...cells) => make("tr", "", ...cells.map((cell) => make(tag, "", cell)));
  const rows = [...totals.keys()].sort((a, b) => totals[a] - totals[b]).map((seat) => {
    const node = row("td", who(seat, state.names), `+${state.points[round]?.[seat] ?? 0}`, String(totals[seat]));
    node.classList.toggle("own", seat === state.seat);
    return node;
  });
  byId("standings").replaceChildren(row("th", "Player", "Round", "Total"), ...rows);
}

function mistakeNode(mistake, { names, rules }) {
  const named = mistake.top[1] === mistake.suit ? "pile" : SUIT_WORDS[mistake.suit];
  return make("li", "",
    make("div", "then", card(mistake.top, rules.powers), make("span", "note", named)),
    make("div", "", verdict(mistake, names), make("div", "chips", ...mistake.hand.map(chip))));
}

async function drawReview(round, state) {
  const show = (...nodes) => byId("review").replaceChildren(make("h2", "", "Your costliest moves"), ...nodes);
  const note = (text) => make("p", "note", text);
  byId("review").hidden = state.rules.race_only;
  if (round < 0) return show(note("They will be here when the round is over."));
  show(make("p", "note pending", "Playing each of your moves out…"));
  const review = (latestReview = ask(`review/${round}`).then(
    (found) => (found.length ? make("ol", "", ...found.map((each) => mistakeNode(each, state))) : note("None: no other move was clearly better than yours.")),
    (error) => note(error.message)));
  const node = await review;
  if (review === latestReview) show(node);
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
    byId("scores-title").textContent = title(round, state, isOver && round === lastRound);
    drawStandings(round, state);
    drawReview(round, state);
  };
  byId("reviewed").replaceChildren(...rounds);
  byId("reviewed").value = lastRound;
  byId("reviewed").hidden = lastRound < 1;
  byId("reviewed").onchange = ({ target }) => showRound(Number(target.value));
  byId("replay").hidden = byId("again").hidden = !isOver;
  byId("go-on").textContent = goOn;
  showRound(lastRound);
  if (!byId("scores").open) byId("scores").showModal();
  return new Promise((resolve) => byId("scores").addEventListener("close", resolve, { once: true }));
}
