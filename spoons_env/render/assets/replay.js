// The replay page. `page.py` gathers its data, and joins the scripts into one.
import { byId, listenToBack, make, makeClosable, openDialog, shape } from "./dom.js";
import { drawPlot } from "./plot.js";
import { rulesLine, rulesSheet } from "./rules.js";
import { animateMove, drawTable } from "./table.js";
import { counted, distinct, drawNews, verdict, who, words } from "./words.js";

const EVERYBODY = -1, MILLISECONDS_A_MOVE = 700;

function unpacked(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

const stored = JSON.parse(byId("data").textContent), { checksum } = byId("data").dataset;
const data = typeof stored === "string" ? await unpacked(stored) : stored;
const { rules, mistakes } = data, names = distinct(data.names);
const reviewed = [...data.reviewed, ...mistakes.map(({ seat }) => seat)];
const frames = [];
for (const changes of data.frames) frames.push({ ...frames.at(-1), ...changes });
const choices = data.choices.map(([at, seat, disagrees, value, tries, made, moves]) => (
  { at, seat, disagrees, value, tries, made, moves }));

const last = frames.length - 1;
const framesWhere = (test) => frames.flatMap((frame, i) => (test(frame, i) ? [i] : []));
const roundStarts = framesWhere((frame, i) => frame.round !== frames[i - 1]?.round);
const races = framesWhere((frame) => frame.loser !== null).map((at) => ({ at }));

// Back and Reload return to the same view of the same match. A notebook shows a game as it stands.
const opening = { at: self !== top && !data.over ? last : 0, viewer: EVERYBODY };
let { at, viewer } = history.state?.checksum === checksum ? history.state : opening;
let timer = null, noting = null;
const knows = (seat) => viewer === EVERYBODY || viewer === seat;
const here = (items) => items.filter((item) => item.at === at && knows(item.seat));

// What the buttons under the slider jump between, and the part of the page that then matters.
const STOPS = {
  race: { key: "r", noun: "race", part: "race", find: () => races },
  mark: { key: "d", noun: "disagreement", part: "opinion", find: () => choices.filter((c) => c.disagrees && knows(c.seat)) },
  cost: { key: "c", noun: "costly move", part: "costly", find: () => mistakes.filter((m) => knows(m.seat)) },
};

function share(thousandths, { tries }) {
  return tries ? `${Math.round((thousandths * tries) / 1000)} of ${tries}` : `${(thousandths / 10).toFixed(1)}%`;
}

function moveRow([move, thousandths], choice) {
  const { made } = choice;
  const bar = make("i", "");
  bar.style.width = `${thousandths / 10}%`;
  const label = make("span", "", ...words(data.moves[move], names), move === made ? " (chosen)" : "");
  return make("div", move === made ? "move made" : "move", label, bar, make("span", "", share(thousandths, choice)));
}

function choiceNodes(choice) {
  const value = choice.value === null ? "" : ` (value ${choice.value.toFixed(2)})`;
  const objection = choice.tries ? `It never chose this move in ${choice.tries} tries.` : "It would have played otherwise.";
  const listed = choice.moves.filter(([move, thousandths]) => thousandths > 0 || move === choice.made);
  const others = choice.moves.length - listed.length;
  return [
    make("p", "", "In the place of ", who(choice.seat, names), value),
    choice.disagrees ? make("p", "disagrees", objection) : "",
    ...listed.sort((a, b) => b[1] - a[1]).map((move) => moveRow(move, choice)),
    others ? make("div", "move note", make("span", "", counted(others, "other move")), make("span", ""), make("span", "", share(0, choice))) : "",
  ];
}

function drawOpinions() {
  const nodes = here(choices).sort((a, b) => b.disagrees - a.disagrees).flatMap(choiceNodes);
  const none = make("p", "note", viewer === EVERYBODY ? "Nobody has a choice here." : "This seat has no choice here.");
  byId("choices").replaceChildren(...(nodes.length ? nodes : [none]));
  const valued = choices.filter(({ seat, value }) => seat === Number(byId("valued").value) && value !== null);
  drawPlot(byId("plot"), valued, { at, last, roundStarts, go });
}

function drawMistakes() {
  const found = here(mistakes);
  byId("costly").hidden = !found.length;
  byId("costs").replaceChildren(...found.flatMap((each) => [who(each.seat, names), verdict(each, names)]));
}

function drawMarks() {
  const tick = (kind, x, y1, y2) => shape("line", { x1: x, x2: x, y1, y2, class: kind });
  const ticks = roundStarts.map((start) => tick("round", start, 0, 3));
  for (const [row, [kind, { noun, find }]] of Object.entries(STOPS).entries()) {
    const found = find();
    ticks.push(...found.map((stop) => tick(kind, stop.at, row, row + 1)));
    byId(`${kind}-tally`).textContent = counted(found.length, noun);
  }
  const isReviewed = reviewed.some(knows);
  if (!isReviewed) byId("cost-tally").textContent = "Not reviewed";
  byId("back-cost").disabled = byId("next-cost").disabled = !isReviewed;
  byId("marks").setAttribute("viewBox", `0 0 ${Math.max(last, 1)} 3`);
  byId("marks").replaceChildren(...ticks);
}

function noteThePlace() {
  try {
    history.replaceState({ ...history.state, checksum, at, viewer }, "");
  } catch {} // a notebook's frame may not
}

function show(position) {
  const before = at;
  at = Math.min(Math.max(position ?? at, 0), last);
  const frame = frames[at];
  const bottom = viewer === EVERYBODY ? Math.max(data.names.indexOf("human"), 0) : viewer;
  const view = { names, rules, bottom, knows };
  byId("slider").value = at;
  byId("round").value = frame.round;
  byId("this-round").textContent = `Round ${frame.round + 1}`;
  byId("position").textContent = `${at} of ${last}`;
  byId("due").replaceChildren(...words(frame.due, names));
  drawTable(frame, view);
  if (at === before + 1) animateMove(frames[before], frame, view, MILLISECONDS_A_MOVE / 2);
  drawNews(byId("news"), frames, at, names, knows);
  drawMistakes();
  if (data.agent) drawOpinions();
  if (at === last) pause();
  clearTimeout(noting);
  noting = setTimeout(noteThePlace, 100); // browsers limit how often
}

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = "Play";
}

/** Whoever asks for a position wants to look at it. */
function go(position) {
  pause();
  show(position);
}

function togglePlay() {
  if (timer) return pause();
  if (at === last) show(0);
  timer = setInterval(() => show(at + 1), MILLISECONDS_A_MOVE);
  byId("play").textContent = "Pause";
}

function lookAs(seat) {
  byId("viewer").value = viewer = seat;
  byId("valued").disabled = viewer !== EVERYBODY; // another seat's values would hint at its hand
  if (viewer !== EVERYBODY) byId("valued").value = viewer;
  drawMarks();
  show(at);
  noteThePlace();
}

const onTo = (places) => go(places.find((place) => place > at));
const backTo = (places) => go(places.findLast((place) => place < at));

function jump(towards, { find, part }) {
  towards(find().map((stop) => stop.at));
  document.documentElement.style.scrollPaddingTop = `${byId("controls").offsetHeight}px`;
  scrollTo(0, 0); // so that as much of the table as can be stays in view
  byId(part).scrollIntoView({ block: "nearest" });
  document.querySelector(".piles")?.scrollIntoView({ block: "nearest" }); // even if a long panel is then cut off
}

const COMMANDS = [
  ["next", ["ArrowRight"], () => go(at + 1)],
  ["back", ["ArrowLeft"], () => go(at - 1)],
  ["next-round", ["PageDown", "]"], () => onTo([...roundStarts, last])],
  ["back-round", ["PageUp", "["], () => backTo(roundStarts)],
  ["play", [" "], togglePlay],
  [null, ["Home"], () => go(0)],
  [null, ["End"], () => go(last)],
  ...Object.entries(STOPS).flatMap(([kind, stops]) => [
    [`next-${kind}`, [stops.key], () => jump(onTo, stops)],
    [`back-${kind}`, [stops.key.toUpperCase()], () => jump(backTo, stops)],
  ]),
];
for (const [id, , act] of COMMANDS) if (id) byId(id).onclick = act;
document.onkeydown = (event) => {
  const [, , act] = COMMANDS.find(([, keys]) => keys.includes(event.key)) ?? [];
  if (!act || event.ctrlKey || event.metaKey || event.altKey || byId("rules").open) return;
  event.preventDefault(); // or the control that has the focus would act too
  act();
};
document.onkeyup = (event) => {
  if (event.key === " " && !byId("rules").open) event.preventDefault();
};

const seatOptions = (label) => names.map((name, seat) => new Option(`${label(seat)}: ${name}`, seat));
byId("slider").max = last;
byId("slider").oninput = (event) => go(Number(event.target.value));
byId("round").append(...roundStarts.map((i) => new Option(`Round ${frames[i].round + 1}`, frames[i].round)));
byId("round").onchange = (event) => go(roundStarts[event.target.selectedIndex]);
byId("viewer").append(new Option("All hands", EVERYBODY), ...seatOptions((seat) => `As seat ${seat} knew it`));
byId("viewer").onchange = (event) => lookAs(Number(event.target.value));
byId("valued").append(...seatOptions((seat) => `seat ${seat}`));
byId("valued").value = Math.max(data.names.indexOf(data.agent), 0);
byId("valued").onchange = drawOpinions;

byId("in-force").prepend(...rulesLine(rules));
byId("sheet").append(...rulesSheet(rules));
byId("open-rules").onclick = () => {
  pause();
  openDialog(byId("rules"));
};
makeClosable(byId("rules"));
listenToBack();

const { tries } = choices[0] ?? {};
byId("agent").textContent = tries ? `${data.agent}'s choices in ${tries} tries` : `What ${data.agent} would play next`;
byId("opinion").hidden = byId("mark-stops").hidden = !data.agent;
byId("cost-stops").hidden = !reviewed.length;
byId("value").hidden = choices.every(({ value }) => value === null);
lookAs(viewer);
