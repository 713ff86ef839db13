import { ask } from "./dom.js";
import { knows, say } from "./words.js";

const PATIENCE_MS = 120_000;
let asking = null;

async function askForToken() {
  const note = say(sessionStorage.token ? "wrongToken" : "tokenNote");
  sessionStorage.token = await ask(say("token"), note, { type: "password" });
  asking = null;
}

/** GET, or POST when there is a body. A failure is an Error with a `code` and a message to show. */
export async function call(path, body) {
  // A header cannot carry other characters, and no token has them.
  const token = (sessionStorage.token ?? "").replace(/[^!-~]/g, "?");
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const request = { headers, ...(body && { method: "POST", body: JSON.stringify(body) }) };
  let response, answer;
  try {
    response = await fetch(`api/${path}`, { ...request, signal: AbortSignal.timeout(PATIENCE_MS) });
    answer = await response.json();
  } catch {
    throw Object.assign(new Error(say("unreachable")), { code: "unreachable" });
  }
  if (response.status === 401) {
    await (asking ??= askForToken());
    return call(path, body);
  }
  if (response.ok) return answer;
  const message = knows(answer.code) ? say(answer.code, answer.error) : answer.error;
  throw Object.assign(new Error(message), { code: answer.code });
}
