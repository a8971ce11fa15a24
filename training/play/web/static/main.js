// The live table. The server holds the match; this shows its frames at a pace, and sends moves.
import { byId, coverTable, listenToBack, makeClosable, openDialog } from "../assets/dom.js";
import { rulesLine, rulesSheet } from "../assets/rules.js";
import { animateMove, drawTable } from "../assets/table.js";
import { distinct, drawNews } from "../assets/words.js";
import { ask, showTrouble } from "./api.js";
import { offerMoves, showHint, withdrawMoves } from "./controls.js";
import { listenToKeys } from "./keys.js";
import { linger, milliseconds, setUpPace } from "./pace.js";
import { showScores } from "./scores.js";
import { setUpStart } from "./start.js";

const PULSE_MS = 1500, PULSE_TIMEOUT_MS = 5000, LONGEST_FLIGHT_MS = 380;
const NO_MATCH = 404, CANNOT_GO_ON = 410, FAILED = 500;

let menu = null; // what the server offers
let state = null; // its latest answer about the match
let frames = []; // by their number in the match; the earliest may be missing
let shown = -1; // the frame on the table
let answered = null; // the frame at which the visitor last moved, and which needs no pause
let following = null; // an AbortController, while a request or the frames that it brought are under way
let mustRetry = false;

function showScreen(id) {
  for (const screen of ["start", "game"]) byId(screen).hidden = screen !== id;
  byId("resume").hidden = !state;
  if (id === "start" && state) coverTable();
  scrollTo(0, 0);
}

function showFrame(number) {
  const frame = frames[number], { names, rules, seat } = state;
  const view = { names, rules, bottom: seat, knows: () => true }; // the server has hidden the rest
  drawTable(frame, view);
  if (number === shown + 1 && shown >= 0) {
    animateMove(frames[shown], frame, view, Math.min(0.7 * milliseconds(), LONGEST_FLIGHT_MS));
  }
  drawNews(byId("news"), frames, number, names);
  withdrawMoves(frame.due, names, frame.why);
  byId("round").textContent = `Round ${frame.round + 1}`;
  shown = number;
}

function openScores(goOn) {
  const frame = frames[shown], isOver = frame.phase === "over";
  const lastRound = frame.points.length ? frame.round : frame.round - 1;
  return showScores(lastRound, state, { isOver, goOn: isOver ? "Close" : goOn });
}

/** Names the result that ends at this frame. A tab notes the last one that its visitor has read. */
const resultName = (number) => `${state.match}:${number}`;

/** Takes in an answer. Unless it follows on from our frames, its last or an unread result is shown. */
function accept(answer) {
  const followsOn = answer.match === state?.match && answer.since === frames.length;
  state = { ...answer, names: distinct(answer.names) };
  if (!followsOn) frames = new Array(answer.since);
  frames.push(...answer.frames);
  if (followsOn) return;
  byId("in-force").replaceChildren(...rulesLine(state.rules));
  byId("sheet").replaceChildren(...rulesSheet(state.rules));
  byId("scores").close();
  showScreen("game");
  shown = -1;
  const isUnread = state.freshResult !== null && sessionStorage.read !== resultName(state.freshResult);
  showFrame(isUnread ? state.freshResult : frames.length - 1);
  answered = isUnread ? frames[shown] : null;
}

async function showNewFrames(signal) {
  while (shown < frames.length - 1) {
    const frame = frames[shown];
    if (frame !== answered) await linger(frame);
    signal.throwIfAborted();
    if (frame.points.length && !state.rules.race_only) await openScores("Next round");
    signal.throwIfAborted();
    if (frame.points.length) sessionStorage.read = resultName(shown);
    showFrame(shown + 1);
  }
}

const place = () => ({ match: state?.match, move: state?.move, since: frames.length });

function stopFollowing() {
  following?.abort();
  following = null;
}

/** Follows the match from a request to the visitor's next move. */
async function follow(route, body) {
  stopFollowing();
  const { signal } = (following = new AbortController());
  try {
    accept(await ask(route, { ...place(), ...body }, signal));
    mustRetry = false;
    showTrouble("");
    while (state.waiting) {
      const [answer] = await Promise.all([ask("advance", place(), signal), showNewFrames(signal)]);
      accept(answer);
    }
    await showNewFrames(signal);
    await handOver(signal);
  } catch (error) {
    if (signal.aborted) return;
    cope(error);
  }
  stopFollowing();
}

async function handOver(signal) {
  const frame = frames[shown];
  if (state.legal.length) offerMoves(frame, state, play);
  if (frame.phase === "over") {
    await linger(frame);
    signal.throwIfAborted();
    openScores();
  }
}

function play(words) {
  answered = frames[shown];
  withdrawMoves("…", state.names);
  follow("play", { words });
}

function cope(error) {
  if (error.status === NO_MATCH || error.status === CANNOT_GO_ON) {
    state = null;
    mustRetry = false;
    showTrouble("");
    showScreen("start");
    byId("refusal").textContent = error.message;
    return;
  }
  mustRetry = true;
  showTrouble(error.message);
  if (state) withdrawMoves(error.status === FAILED ? "Trying again…" : "Waiting for the server…", state.names);
}

function mayAbandon() {
  const dialog = byId("abandon");
  dialog.returnValue = "";
  openDialog(dialog);
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

async function deal(choices) {
  const { latest, isRunning } = await ask("menu"); // as another tab may have dealt since
  if (isRunning && !(await mayAbandon())) return;
  accept(await ask("start", { ...choices, after: latest }));
  sessionStorage.removeItem("read");
  showScreen("game");
  follow("advance");
}

function resume() {
  showScreen("game");
  if (state) showFrame(shown); // an old tab has none yet
  follow("advance");
}

async function open() {
  menu = await ask("menu");
  setUpPace(menu.delay);
  setUpStart(menu, deal);
  showTrouble("");
  if (menu.latest === null) showScreen("start");
  else follow("advance");
}

/** Notices a lost server, its return, and moves that another tab has made. */
async function pulse() {
  try {
    if (!menu) return await open();
    const { match, move } = await ask("pulse", null, AbortSignal.timeout(PULSE_TIMEOUT_MS));
    if (!mustRetry) showTrouble("");
    const isBehind = match !== undefined && (match !== state?.match || move > state.move);
    if (!following && byId("start").hidden && (mustRetry || isBehind)) follow("advance");
  } catch (error) {
    showTrouble(error.message);
  } finally {
    setTimeout(pulse, PULSE_MS);
  }
}

byId("hint").onclick = async () => {
  const asked = state;
  try {
    const hint = await ask("hint", place());
    if (state === asked && !following) showHint(hint);
  } catch (error) {
    showTrouble(error.message);
  }
};
byId("open-scores").onclick = () => openScores("Close");
byId("open-rules").onclick = () => openDialog(byId("rules"));
byId("new-match").onclick = byId("again").onclick = () => {
  stopFollowing();
  showScreen("start");
};
byId("resume").onclick = byId("keep").onclick = resume;
listenToBack(() => {
  const isCovered = Boolean(state) && byId("game").hidden;
  if (isCovered) resume();
  return isCovered;
});
makeClosable(byId("rules"));
makeClosable(byId("scores"));
listenToKeys();
pulse();
