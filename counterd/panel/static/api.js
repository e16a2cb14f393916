import { ask, toast } from "./dom.js";

export const machine = { status: null, session: null };

async function exchange(method, path, body, headers = {}) {
  const raw = body instanceof Blob;
  if (!raw && body !== undefined) headers["content-type"] = "application/json";
  const lost = () => Promise.reject(new Error("No connection to the machine."));
  const response = await fetch(`api/${path}`, { method, headers, body: raw ? body : JSON.stringify(body) }).catch(lost);
  const content = await response.json().catch(() => (response.ok ? lost() : { detail: response.statusText }));
  if (response.status === 401 && path !== "login") location.reload();
  return { response, content };
}

const failure = ({ detail }) => new Error(detail[0].toUpperCase() + detail.slice(1));

export async function request(method, path, body) {
  const { response, content } = await exchange(method, path, body);
  if (!response.ok) throw failure(content);
  return content;
}

export const get = (path, query = {}) => request("GET", `${path}?${new URLSearchParams(query)}`);

// These do the same when they are repeated, and a later press must not be taken for a repeat.
const MOMENTARY = ["start", "stop", "clear", "empty"];

// A command keeps its key until it has been answered, through a reload too, so that pressing again cannot act twice.
export async function command(name, values = {}) {
  const slot = `unanswered ${name} ${JSON.stringify(values)}`;
  const key = sessionStorage.getItem(slot) ?? crypto.randomUUID();
  if (!MOMENTARY.includes(name)) sessionStorage.setItem(slot, key);
  const unknown = new Error("No answer from the machine. Press again: it will be done only once.");
  const { response, content } = await exchange("POST", `commands/${name}`, values, { "idempotency-key": key }).catch(() => Promise.reject(unknown));
  if (response.status >= 500 || response.status === 429) throw unknown;
  if (response.status !== 401) sessionStorage.removeItem(slot);
  if (content.question) {
    const answer = await ask(content.question, content.answers);
    return command(answer.command, answer.arguments);
  }
  if (!response.ok) throw failure(content);
  if (response.headers.has("idempotent-replayed")) toast("The machine had done that already, and has not done it again.");
  return content;
}

export const simulate = (action) => request("POST", "demo/do", { action });

const SILENCE_MS = 2000;

// Calls `onStatus` with each status, and with null as soon as they stop coming.
export function follow(onStatus) {
  let source, timer;
  const expect = (afterMs) => {
    clearTimeout(timer);
    timer = setTimeout(reconnect, afterMs);
  };
  const report = (status) => onStatus((machine.status = status));

  function connect() {
    source = new EventSource("api/events");
    source.onmessage = (event) => {
      expect(SILENCE_MS);
      report(JSON.parse(event.data));
    };
    source.onerror = () => {
      source.close();
      report(null);
      expect(1000);
    };
    expect(SILENCE_MS);
  }

  async function reconnect() {
    source.close();
    report(null);
    connect();
    const session = await get("session").catch(() => machine.session);
    if (!session.name) location.reload();
  }

  connect();
}
