
function unpacked(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

const stored = JSON.parse(document.getElementById("data").textContent);
const data = typeof stored === "string" ? await unpacked(stored) : stored;
const RANKS = ["2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K", "A"];
const SUITS = "CDHS", SIGNS = "♣♦♥♠";
const COLOURS = ["#8ec5ff", "#ffb86b", "#9be29b", "#ff9ecb", "#d2b3ff", "#7fe3dc", "#e8e07a", "#d7dbe0"];
const EVERYBODY = -1, MILLISECONDS_A_MOVE = 700, SVG = "http://www.w3.org/2000/svg";
const PLOT = { left: 38, right: 356, top: 8, bottom: 112 };
const byId = (id) => document.getElementById(id);
const seats = data.names.map((_, seat) => seat);

// A stored frame has only what changed. Its news and its choices are its own.
const frames = [];
for (const { choices = [], ...changes } of data.frames) {
  const named = choices.map(([seat, disagrees, value, made, moves]) => ({ seat, disagrees, value, made, moves }));
  frames.push({ waves: [], ...frames.at(-1), ...changes, choices: named });
}
const last = frames.length - 1;
const roundStarts = frames.flatMap((frame, i) => (frame.round !== frames[i - 1]?.round ? [i] : []));
let at = data.over ? 0 : last, viewer = EVERYBODY, timer = null, marks = [];
const knows = (seat) => viewer === EVERYBODY || viewer === seat;

// Strings only ever become text nodes, so no name can be taken for markup.
function make(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function badge(seat, extra = "") {
  const node = make("span", "badge", seat + extra);
  node.style.setProperty("--seat", COLOURS[seat]);
  return node;
}

const who = (seat) => make("span", "who", badge(seat), data.names[seat]);
const words = (text) => text.split(/@(\d)/).map((part, i) => (i % 2 ? who(Number(part)) : part));

function card(letter, extra = "") {
  const code = letter.charCodeAt(0), id = code - (code < 97 ? 65 : 71), suit = id % 4;
  return make("div", `card ${"DH".includes(SUITS[suit]) ? "red" : ""} ${extra}`, `${RANKS[id >> 2]}\n${SIGNS[suit]}`);
}

function seatPlate(frame, seat) {
  const hand = [...frame["hand" + seat]], shown = [...frame["shown" + seat]];
  const isShown = (letter, i) => shown.includes(letter) && hand.indexOf(letter) === i;
  const cards = knows(seat)
    ? hand.map((letter, i) => card(letter, isShown(letter, i) ? "shown" : ""))
    : hand.map((_, i) => (i < shown.length ? card(shown[i], "shown") : make("div", "card back")));
  const facts = [make("b", "", `${frame.scores[seat]} points`)];
  if (!data.rules.race_only) facts.push(make("span", "", `${hand.length} card${hand.length === 1 ? "" : "s"}`));
  if (frame.dealer === seat) facts.push(make("span", "", "dealer"));
  const acts = frame.acts.includes(seat) ? "acts" : "";
  return make("div", `seat ${acts}`, who(seat), make("div", "facts", ...facts), make("div", "hand", ...cards));
}

function drawTable(frame) {
  const labelled = (node, label) => make("div", "", node, label), clockwise = frame.way === 1;
  const suit = make("div", `card suit ${"DH".includes(frame.suit) ? "red" : ""}`, SIGNS[SUITS.indexOf(frame.suit)]);
  const piles = make("div", "piles",
    labelled(make("div", "card sign", clockwise ? "↻" : "↺"), clockwise ? "clockwise" : "reversed"),
    labelled(make("div", "card back"), `stock of ${frame.stock}`),
    labelled(card(frame.top), `pile of ${frame.pile}`),
    labelled(suit, "suit in force"));
  const spoons = frame.spoons.length ? ` On the table: ${frame.spoons.map((n) => "spoon " + n).join(", ")}.` : "";
  byId("middle").replaceChildren(data.rules.race_only ? "" : piles, make("p", "due", ...words(frame.due), spoons));
  const plates = seats.map((seat) => seatPlate(frame, seat)), half = Math.ceil(seats.length / 2);
  byId("near").replaceChildren(...plates.slice(0, half));
  byId("far").replaceChildren(...plates.slice(half));
}

function drawNews() {
  const lines = [];
  for (let i = Math.max(at - 5, 0); i <= at; i++) {
    for (const line of frames[i].news) {
      const isPublic = typeof line === "string";
      if (isPublic || knows(line[0])) lines.push(make("p", i < at ? "old" : "", ...words(isPublic ? line : line[1])));
    }
  }
  byId("news").replaceChildren(...lines);
  byId("news").scrollTop = byId("news").scrollHeight;
}

function drawRace(frame) {
  byId("race").hidden = !frame.waves.length;
  byId("waves").replaceChildren(...frame.waves.map((wave, number) => {
    const spoons = seats.slice(1).map((_, spoon) => {
      const reached = wave.filter((pick) => pick[1] === spoon).map(([seat, , won]) => {
        const node = badge(seat, won ? " ✓" : "");
        node.classList.toggle("won", Boolean(won));
        return node;
      });
      return make("div", "", seats.length > 5 ? `#${spoon}` : `spoon ${spoon}`, ...reached);
    });
    const title = wave.length === 2 ? "The last spoon goes by lot" : `Wave ${number + 1}: the seats at each spoon`;
    return make("div", "", make("p", "note", title), make("div", "wave", ...spoons));
  }));
}

function drawChoices(frame) {
  const parts = frame.choices.filter((choice) => knows(choice.seat)).flatMap((choice) => [
    make("p", "", "In the place of ", who(choice.seat), choice.value === null ? "" : ` (value ${choice.value.toFixed(2)})`),
    ...[...choice.moves].sort((a, b) => b[1] - a[1]).map(([move, thousandths]) => {
      const bar = make("i", ""), made = move === choice.made;
      bar.style.width = `${thousandths / 10}%`;
      const label = make("span", "", ...words(data.moves[move]), made ? " (chosen)" : "");
      return make("div", made ? "move made" : "move", label, bar, make("span", "", `${(thousandths / 10).toFixed(1)}%`));
    }),
    ...(choice.disagrees ? [make("p", "disagrees", "It would have played otherwise. In play, a network sharpens these probabilities.")] : []),
  ]);
  byId("choices").replaceChildren(...(parts.length ? parts : [make("p", "note", viewer === EVERYBODY ? "Nobody has a choice here." : "This seat has no choice here.")]));
}

const plotX = (i) => PLOT.left + ((PLOT.right - PLOT.left) * i) / Math.max(last, 1);

function drawValues() {
  const seat = Number(byId("valued").value);
  const points = frames.flatMap((each, i) => each.choices.filter((c) => c.seat === seat && c.value !== null).map((c) => [i, c.value]));
  const values = points.map(([, value]) => value);
  const low = values.reduce((a, b) => Math.min(a, b), 0), high = values.reduce((a, b) => Math.max(a, b), 0.01);
  const y = (value) => PLOT.bottom - ((PLOT.bottom - PLOT.top) * (value - low)) / (high - low);
  const upright = (i, stroke) => shape("line", { x1: plotX(i), x2: plotX(i), y1: PLOT.top, y2: PLOT.bottom, stroke });
  byId("plot").replaceChildren(
    ...roundStarts.map((i) => upright(i, "#3a4350")),
    shape("line", { x1: PLOT.left, x2: PLOT.right, y1: y(0), y2: y(0), stroke: "#6b7686" }),
    ...[low, high].map((value) => shape("text", { x: PLOT.left - 4, y: y(value) + 4, "text-anchor": "end" }, String(+value.toFixed(2)))),
    shape("polyline", { points: points.map(([i, value]) => `${plotX(i)},${y(value)}`).join(" "), fill: "none", stroke: COLOURS[seat] }),
    upright(at, "#f6c854"),
    shape("text", { x: PLOT.left, y: 126 }, "The match, with a line at each round"));
}

function drawMarks() {
  marks = frames.flatMap((frame, i) => (frame.choices.some((c) => c.disagrees && knows(c.seat)) ? [i] : []));
  const tick = (i, y1, stroke) => shape("line", { x1: i, x2: i, y1, y2: 1, stroke });
  byId("marks").setAttribute("viewBox", `0 0 ${Math.max(last, 1)} 1`);
  byId("marks").replaceChildren(...roundStarts.map((i) => tick(i, 0, "#b9c4cf")), ...marks.map((i) => tick(i, 0.4, "#ff8f6b")));
  byId("tally").textContent = `${marks.length} disagreement${marks.length === 1 ? "" : "s"}`;
}

function go(position) {
  at = Math.min(Math.max(position ?? at, 0), last);
  const frame = frames[at];
  byId("slider").value = at;
  byId("round").value = frame.round;
  byId("position").textContent = `${at} of ${last}`;
  drawTable(frame);
  drawNews();
  drawRace(frame);
  if (data.agent) {
    drawChoices(frame);
    drawValues();
  }
  if (at === last && timer) togglePlay();
}

function togglePlay() {
  if (!timer && at === last) go(0);
  timer = timer ? clearInterval(timer) : setInterval(() => go(at + 1), MILLISECONDS_A_MOVE);
  byId("play").textContent = timer ? "Pause" : "Play";
}

const onTo = (stops) => go(stops.find((i) => i > at));
const backTo = (stops) => go(stops.findLast((i) => i < at));
const COMMANDS = [
  ["next", ["ArrowRight"], () => go(at + 1)],
  ["back", ["ArrowLeft"], () => go(at - 1)],
  ["next-round", ["PageDown", "]"], () => onTo([...roundStarts, last])],
  ["back-round", ["PageUp", "["], () => backTo(roundStarts)],
  ["next-mark", ["d"], () => onTo(marks)],
  ["back-mark", ["D"], () => backTo(marks)],
  ["play", [" "], togglePlay],
  [null, ["Home"], () => go(0)],
  [null, ["End"], () => go(last)],
];
for (const [id, , act] of COMMANDS) if (id) byId(id).onclick = act;
document.onkeydown = (event) => {
  const command = COMMANDS.find(([, keys]) => keys.includes(event.key));
  if (!command || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();  // or the control that has the focus would act too
  command[2]();
};
document.onkeyup = (event) => { if (event.key === " ") event.preventDefault(); };

byId("slider").max = last;
byId("slider").oninput = (event) => go(Number(event.target.value));
byId("round").append(...roundStarts.map((i) => new Option(`Round ${frames[i].round + 1}`, frames[i].round)));
byId("round").onchange = (event) => go(roundStarts[event.target.selectedIndex]);
byId("viewer").append(new Option("All hands", EVERYBODY), ...seats.map((seat) => new Option(`As seat ${seat} knew it: ${data.names[seat]}`, seat)));
byId("viewer").onchange = (event) => {
  viewer = Number(event.target.value);
  byId("valued").disabled = viewer !== EVERYBODY;  // another seat's values would hint at its hand
  if (viewer !== EVERYBODY) byId("valued").value = viewer;
  drawMarks();
  go(at);
};
byId("valued").append(...seats.map((seat) => new Option(`seat ${seat}: ${data.names[seat]}`, seat)));
byId("valued").value = Math.max(data.names.indexOf(data.agent), 0);
byId("valued").onchange = drawValues;
byId("value").hidden = !frames.some((frame) => frame.choices.some((choice) => choice.value !== null));
byId("plot").onclick = (event) => {
  const box = byId("plot").getBoundingClientRect();
  const x = ((event.clientX - box.left) / box.width) * byId("plot").viewBox.baseVal.width;
  go(Math.round(((x - PLOT.left) / (PLOT.right - PLOT.left)) * last));
};
document.body.classList.toggle("race-only", data.rules.race_only);
byId("opinion").hidden = !data.agent;
byId("agent").textContent = `What ${data.agent} would play next`;
drawMarks();
go(at);
