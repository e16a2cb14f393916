export const machine = { status: null, session: null };

export async function request(method, path, body) {
  const raw = body instanceof Blob;
  const headers = raw || body === undefined ? {} : { "content-type": "application/json" };
  const response = await fetch(`api/${path}`, { method, headers, body: raw ? body : JSON.stringify(body) }).catch(() => {
    throw new Error("No connection to the machine.");
  });
  const content = await response.json().catch(() => ({ detail: response.statusText }));
  if (response.status === 401 && path !== "login") location.reload();
  if (!response.ok) throw new Error(content.detail[0].toUpperCase() + content.detail.slice(1));
  return content;
}

export const get = (path, query = {}) => request("GET", `${path}?${new URLSearchParams(query)}`);

export const command = (name, values = {}) => request("POST", `commands/${name}`, values);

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
