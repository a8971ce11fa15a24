// How long each of the opponents' moves stays on the table.
import { byId } from "../assets/dom.js";

const PACES = { Slow: 1.5, Normal: 0.7, Fast: 0.3, Instant: 0 }; // seconds a move
const menu = byId("pace");

export const milliseconds = () => 1000 * Number(menu.value);

/** Begins at the server's --delay, unless another pace has been chosen in this tab. */
export function setUpPace(delay) {
  menu.replaceChildren(...Object.entries(PACES).map(([name, seconds]) => new Option(name, seconds)));
  if (!Object.values(PACES).includes(delay)) menu.append(new Option(`${delay} s`, delay));
  menu.value = sessionStorage.pace ?? delay;
  if (!menu.value) menu.value = delay;
  menu.onchange = () => (sessionStorage.pace = menu.value);
}

/** Waits long enough to take a frame in. A change of pace ends the wait. */
export function linger(frame) {
  const isEventful = frame.race.flat().length > 0 || frame.points.length > 0;
  const toRead = 2 * frame.why.filter((reason) => frame.news.includes(reason)).length;
  const moves = toRead + (isEventful ? 2.2 : 1 + 0.4 * Math.min(frame.says.length, 1));
  return new Promise((resolve) => {
    const done = () => {
      menu.removeEventListener("change", done);
      resolve();
    };
    menu.addEventListener("change", done);
    setTimeout(done, moves * milliseconds());
  });
}
