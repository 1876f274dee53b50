// Talks to the agent, and tells the user what came of it.
export const $ = (id) => document.getElementById(id);
export const colourOf = (id) => `hsl(${(id * 137.5 + 20) % 360} 85% 66%)`;

const PATIENCE_S = 30, CHANGES = ["teach", "rename", "merge", "forget"];
let hiding;
export function say(text) {
  $("message").textContent = text;
  $("message").hidden = false;
  clearTimeout(hiding);
  hiding = setTimeout(() => ($("message").hidden = true), 6000);
}

export async function post(path, body = {}) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return (await fetch(path, { ...options, signal: AbortSignal.timeout(1000 * PATIENCE_S) })).json();
}

export async function get(path) {
  return (await fetch(path, { signal: AbortSignal.timeout(2500) })).json();
}

// A change expires well before the page gives up on it, so that it cannot take effect afterwards.
async function ask(command, fields) {
  if (!CHANGES.includes(command)) return post("command", { command, ...fields });
  const { uptime_s } = await post("command", { command: "status" });
  return post("command", { command, ...fields, expires_s: uptime_s + PATIENCE_S / 2 });
}

export async function send(command, fields = {}) {
  const reply = await ask(command, fields).catch(() => ({ error: "The agent does not answer." }));
  if (!reply.ok) say(reply.error);
  return reply;
}

export async function pictureFrom(url) {
  const picture = new Image();
  picture.src = url;
  await picture.decode();
  return picture;
}

// One request at a time, and none while the tab is hidden: the agent draws only for those who watch.
export async function repeat(periodMs, task, onFailure = () => {}) {
  for (;;) {
    const pause = new Promise((resolve) => setTimeout(resolve, periodMs));
    if (!document.hidden) await task().catch(onFailure);
    await pause;
  }
}
