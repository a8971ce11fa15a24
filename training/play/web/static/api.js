// Talking to the server, whose routes are in app.py.
import { byId } from "../assets/dom.js";

const LOST = "The server is not answering. Your match is saved, and goes on when it is back.";

export function showTrouble(text) {
  byId("trouble").hidden = !text;
  byId("trouble").textContent = text;
}

/** Resolves to the answer's JSON. An error has the answer's `status`, or none if there was none. */
export async function ask(route, body, signal) {
  const posted = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  let response, text;
  try {
    response = await fetch(`api/${route}`, { signal, ...(body && posted) });
    text = await response.text();
  } catch {
    throw new Error(LOST);
  }
  if (!response.ok) throw Object.assign(new Error(text), { status: response.status });
  return JSON.parse(text);
}
