// Talks to the agent, and tells the user what came of it.
export const $ = (id) => document.getElementById(id);
export const colourOf = (id) => `hsl(${(id * 137.5 + 20) % 360} 85% 66%)`;

let hiding;
export function say(text) {
  $("message").textContent = text;
  $("message").hidden = false;
  clearTimeout(hiding);
  hiding = setTimeout(() => ($("message").hidden = true), 6000);
}

export async function post(path, body = {}) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return (await fetch(path, { ...options, signal: AbortSignal.timeout(30000) })).json();
}

export async function get(path) {
  return (await fetch(path, { signal: AbortSignal.timeout(2500) })).json();
}

export async function send(command, fields = {}) {
  const reply = await post("command", { command, ...fields }).catch(() => ({ error: "The agent does not answer." }));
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
