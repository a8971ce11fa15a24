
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
  frames.push({ waves: [], points: [], ...frames.at(-1), ...changes, choices: named });
}
const last = frames.length - 1;
const roundStarts = frames.flatMap((frame, i) => (frame.round !== frames[i - 1]?.round ? [i] : []));
const races = frames.flatMap((frame, i) => (frame.waves.length && !frame.spoons.length ? [i] : []));  // their ends
// Back and Reload return to the same view. The controls must not restore themselves, behind its back.
let { at, viewer } = history.state ?? { at: data.over ? 0 : last, viewer: EVERYBODY };
let timer = null, noting = null, marks = [];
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

const who = (seat) => Object.assign(make("span", "who", badge(seat), data.names[seat]), { title: data.names[seat] });
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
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
  if (frame.points.length) facts.push(make("span", "scored", `+${frame.points[seat]} this round`));
  if (!data.rules.race_only) facts.push(make("span", "", counted(hand.length, "card")));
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

const valuesOf = (seat) => frames.flatMap((each, i) => each.choices.filter((c) => c.seat === seat && c.value !== null).map((c) => [i, c.value]));

function roundNumbers() {
  const labels = [];
  let free = 0;  // so that none is written over another
  for (const [n, start] of roundStarts.entries()) {
    const x = plotX((start + (roundStarts[n + 1] ?? last)) / 2), text = String(frames[start].round + 1);
    if (x - 4 * text.length < Math.max(free, PLOT.left - 2) || x + 4 * text.length > PLOT.right + 4) continue;
    labels.push(shape("text", { x, y: 128, "text-anchor": "middle", class: "round" }, text));
    free = x + 4 * text.length + 2;
  }
  return labels;
}

function drawValues() {
  const seat = Number(byId("valued").value), points = valuesOf(seat);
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
    shape("text", { x: 0, y: 128 }, "round"), ...roundNumbers());
}

function drawMarks() {
  marks = frames.flatMap((frame, i) => (frame.choices.some((c) => c.disagrees && knows(c.seat)) ? [i] : []));
  const tick = (kind, y1, y2, stroke) => (i) => shape("line", { x1: i, x2: i, y1, y2, stroke, class: kind });
  byId("marks").setAttribute("viewBox", `0 0 ${Math.max(last, 1)} 1`);
  byId("marks").replaceChildren(
    ...roundStarts.map(tick("round", 0, 1, "#b9c4cf")),
    ...races.map(tick("race", 0, 0.45, "#7fe3dc")),
    ...marks.map(tick("disagreement", 0.55, 1, "#ff8f6b")));
  const count = frames.flatMap((frame) => frame.choices).filter((c) => c.disagrees && knows(c.seat)).length;
  byId("tally").textContent = counted(count, "disagreement") + (count > marks.length ? `, at ${counted(marks.length, "stop")}` : "");
  byId("race-tally").textContent = counted(races.length, "race");
}

function noteThePlace() {
  try {
    history.replaceState({ at, viewer }, "");
  } catch {}  // a notebook's frame may not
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
  clearTimeout(noting);
  noting = setTimeout(noteThePlace, 100);  // browsers limit how often
}

function togglePlay() {
  if (!timer && at === last) go(0);
  timer = timer ? clearInterval(timer) : setInterval(() => go(at + 1), MILLISECONDS_A_MOVE);
  byId("play").textContent = timer ? "Pause" : "Play";
}

const onTo = (stops) => go(stops.find((i) => i > at));
const backTo = (stops) => go(stops.findLast((i) => i < at));
function toRace(jump) {
  jump(races);
  scrollTo(0, 0);
}

const COMMANDS = [
  ["next", ["ArrowRight"], () => go(at + 1)],
  ["back", ["ArrowLeft"], () => go(at - 1)],
  ["next-round", ["PageDown", "]"], () => onTo([...roundStarts, last])],
  ["back-round", ["PageUp", "["], () => backTo(roundStarts)],
  ["next-mark", ["d"], () => onTo(marks)],
  ["back-mark", ["D"], () => backTo(marks)],
  ["next-race", ["r"], () => toRace(onTo)],
  ["back-race", ["R"], () => toRace(backTo)],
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
function lookAs(seat) {
  byId("viewer").value = viewer = seat;
  byId("valued").disabled = viewer !== EVERYBODY;  // another seat's values would hint at its hand
  if (viewer !== EVERYBODY) byId("valued").value = viewer;
  drawMarks();
  go(at);
  noteThePlace();
}

byId("viewer").onchange = (event) => lookAs(Number(event.target.value));
byId("valued").append(...seats.map((seat) => new Option(`seat ${seat}: ${data.names[seat]}`, seat)));
byId("valued").value = Math.max(data.names.indexOf(data.agent), 0);
byId("valued").onchange = drawValues;
byId("value").hidden = !frames.some((frame) => frame.choices.some((choice) => choice.value !== null));
byId("plot").onclick = (event) => {
  const { x } = new DOMPoint(event.clientX, event.clientY).matrixTransform(byId("plot").getScreenCTM().inverse());
  const stops = valuesOf(Number(byId("valued").value)).map(([i]) => i);  // where there is a value to see
  go(stops.sort((a, b) => Math.abs(plotX(a) - x) - Math.abs(plotX(b) - x))[0]);
};
document.body.classList.toggle("race-only", data.rules.race_only);
byId("opinion").hidden = byId("disagreements").hidden = !data.agent;
byId("agent").textContent = `What ${data.agent} would play next`;
lookAs(viewer);
