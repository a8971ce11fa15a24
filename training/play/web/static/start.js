// The start screen: a lesson, and a form that begins with what the command line chose.
import { RANK_WORDS, card, spoonSign } from "../assets/cards.js";
import { byId, make } from "../assets/dom.js";
import { ALL_POWERS, FULL_DECK, rulesSheet } from "../assets/rules.js";
import { counted, listed } from "../assets/words.js";

const SIZES = [3, 4, 5, 6, 7, 8], MIXED = "", STAND_IN = "expert";
const LENGTHS = [[500, 1], [500, 3], [200, null], [500, null]]; // a target score, and the most rounds
const DECKS = {
  [FULL_DECK]: "Two decks",
  "23456789TJQKA/CDHS/1": "One deck",
  "789TJQKA/CDHS/2": "Two decks, from Seven up",
};
const ABOUT = {
  random: "any move at all",
  eager: "easy",
  greedy: "fair",
  expert: "good",
  search: "good, thinks ahead",
  baseline: "a network",
  champion: "a strong network",
  master: "a very strong network",
  grandmaster: "the strongest network",
  regulars: "a mix of styles",
  strangers: "another mix of styles",
};

const form = byId("setup"), fields = form.elements;
const seatMenus = () => [...byId("opponents").querySelectorAll("select")];

function segment(type, name, value, text, title = "") {
  const input = Object.assign(make("input", ""), { type, name, value });
  return Object.assign(make("label", "", input, make("span", "", text)), { title });
}

function agentOptions(agents) {
  return agents.map(({ name }) => new Option(Object.hasOwn(ABOUT, name) ? `${name}: ${ABOUT[name]}` : name, name));
}

function lengthOption([target, rounds]) {
  return new Option(rounds ? counted(rounds, "round") : `To ${target} points`, JSON.stringify([target, rounds]));
}

function chosenRules(defaults) {
  const [target_score, max_rounds] = JSON.parse(byId("length").value);
  const race_only = fields.race_only.checked;
  const cardRules = {
    powers: [...fields.powers].filter((box) => box.checked).map((box) => box.value).join(""),
    hand_size: fields.hand_size.value === "" ? null : fields.hand_size.valueAsNumber,
    deck: fields.deck.value,
  };
  return {
    ...defaults,
    ...(race_only ? { powers: ALL_POWERS, hand_size: null, deck: FULL_DECK } : cardRules),
    num_players: Number(fields.size.value),
    etiquette: fields.etiquette.checked,
    reshuffle: fields.reshuffle.checked,
    target_score,
    max_rounds,
    race_only,
  };
}

/** The opponents who will sit down, with a stand-in for any that cannot play under these rules. */
function chosenOpponents(agents, rules) {
  const hasUsualCards = rules.powers === ALL_POWERS && rules.deck === FULL_DECK;
  const wanted = seatMenus().slice(0, rules.num_players - 1).map((menu) => menu.value);
  const fits = (name) => hasUsualCards || !agents.find((agent) => agent.name === name).needsUsualCards;
  return { wanted, seated: wanted.map((name) => (fits(name) ? name : STAND_IN)) };
}

/** Says who is replaced, under the house rule that causes it if that is in view. */
function showStandIn(wanted, seated, rules) {
  const replaced = [...new Set(wanted.filter((name, i) => name !== seated[i]))], note = byId("stand-in");
  const rule = rules.powers === ALL_POWERS ? fields.deck : byId("powers");
  (byId("house").open ? rule : byId("everybody")).parentNode.after(note);
  note.hidden = !replaced.length;
  note.textContent = `${listed(replaced)} can play only with the usual cards and powers, so you will play ${STAND_IN} instead.`;
}

/** Says beside the field why that many cards cannot be dealt, if they cannot. */
function checkHandSize(rules, usual) {
  const [ranks, suits, copies] = rules.deck.split("/"), inDeck = ranks.length * suits.length * copies;
  const most = Math.floor((inDeck - 1) / rules.num_players), size = rules.hand_size ?? usual;
  const isSound = Number.isInteger(size) && size >= 1 && size <= most;
  fields.hand_size.placeholder = `${usual}, as usual`;
  byId("hand-fault").hidden = rules.race_only || (isSound && !fields.hand_size.validity.badInput);
  byId("hand-fault").textContent = `With ${rules.num_players} players and ${inDeck} cards, each can be dealt 1 to ${most}.`;
}

function refresh(menu) {
  const rules = chosenRules(menu.rules), { wanted, seated } = chosenOpponents(menu.agents, rules);
  seatMenus().forEach((each, i) => (each.parentNode.hidden = i >= wanted.length));
  byId("everybody").value = new Set(wanted).size === 1 ? wanted[0] : MIXED;
  showStandIn(wanted, seated, rules);
  checkHandSize(rules, menu.usualHands[rules.num_players]);
  byId("card-rules").disabled = rules.race_only;
  byId("refusal").textContent = "";
  byId("how").replaceChildren(...rulesSheet(rules));
}

function fill({ agents, against, rules }) {
  byId("emblem").replaceChildren(card("8S"), card("QH"), card("JC"), spoonSign());
  byId("sizes").replaceChildren(...SIZES.map((size) => segment("radio", "size", size, String(size))));
  fields.size.value = rules.num_players;

  const mixed = Object.assign(new Option("A mixed table", MIXED), { disabled: true, hidden: true });
  byId("everybody").replaceChildren(...agentOptions(agents), mixed);
  byId("opponents").replaceChildren(...Array.from({ length: SIZES.at(-1) - 1 }, (_, i) => {
    const menu = make("select", "", ...agentOptions(agents));
    menu.value = against[i % against.length];
    return make("label", "field", `Opponent ${i + 1}`, menu);
  }));
  byId("each").open = new Set(against).size > 1;

  const own = lengthOption([rules.target_score, rules.max_rounds]);
  const others = LENGTHS.map(lengthOption).map((option) => (option.text === own.text ? own : option));
  byId("length").replaceChildren(...new Set([...others, own]));
  byId("length").value = own.value;

  byId("powers").replaceChildren(...[...ALL_POWERS].map((rank) =>
    segment("checkbox", "powers", rank, rank.replace("T", "10"), RANK_WORDS[rank])));
  for (const box of fields.powers) box.checked = rules.powers.includes(box.value);
  const decks = Object.entries({ [rules.deck]: rules.deck, ...DECKS });
  fields.deck.replaceChildren(...decks.map(([deck, text]) => new Option(text, deck)));
  fields.hand_size.value = rules.hand_size ?? "";
  for (const name of ["etiquette", "reshuffle", "race_only"]) fields[name].checked = rules[name];
}

/** Builds the form. On Deal it awaits `deal({ against, rules })`, and shows why if that fails. */
export function setUpStart(menu, deal) {
  fill(menu);
  refresh(menu);
  byId("house").ontoggle = () => refresh(menu);
  form.oninput = ({ target }) => {
    if (target === byId("everybody")) for (const each of seatMenus()) each.value = target.value;
    refresh(menu);
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (!byId("hand-fault").hidden) {
      byId("house").open = true;
      fields.hand_size.focus();
      return fields.hand_size.scrollIntoView({ block: "center" });
    }
    const rules = chosenRules(menu.rules);
    byId("deal").disabled = true;
    try {
      await deal({ against: chosenOpponents(menu.agents, rules).seated, rules });
    } catch (error) {
      byId("refusal").textContent = error.message;
    }
    byId("deal").disabled = false;
  };
}
