// The cards of the known objects. A card is updated in place, so that typing in it is never disturbed.
import { $, colourOf, post, say, send } from "./agent.js";

export let objects = [];
const cards = new Map();
let merging = null;
let loading = Promise.resolve();

// One at a time: they must not use up the connections that Stop needs.
function loadPicture(picture, { id, parts }) {
  loading = loading.then(() => Object.assign(picture, { src: `objects/${id}.png?${parts}` }).decode()).catch(() => {});
}

function setMerging(known) {
  merging = known;
  for (const [id, card] of cards) {
    card.querySelector("[data-do=merge]").textContent = !known ? "Merge" : id === known.id ? "Cancel" : "Into this";
  }
}

async function act(action, known) {
  if (action === "search" || action === "follow") return send(action, { label: known.label });
  if (action === "forget" && confirm(`Forget ${known.label} for good?`)) await send("forget", { id: known.id });
  if (action === "reject" && confirm(`Forget ${known.label}, and never learn it again?`)) {
    await send("reject", { id: known.id });
  }
  if (action === "merge" && !merging) {
    say(`Pick the object that ${known.label} should become part of.`);
    return setMerging(known);
  }
  if (action === "merge" && merging.id !== known.id) await send("merge", { id: merging.id, into: known.id });
  setMerging(null);
  await refreshGallery();
}

function newCard(id) {
  const card = $("card").content.firstElementChild.cloneNode(true);
  const name = card.querySelector("input");
  card.style.setProperty("--colour", colourOf(id));
  card.addEventListener("click", ({ target }) => target.dataset.do && act(target.dataset.do, card.known));
  name.addEventListener("change", async () => {
    const reply = await send("rename", { id, label: name.value });
    if (reply.ok) card.known = reply.object;
    name.value = card.known.label;
  });
  cards.set(id, $("gallery").appendChild(card));
  return card;
}

export async function refreshGallery() {
  objects = (await post("command", { command: "objects" })).objects ?? objects;
  for (const [id, card] of cards) {
    if (!objects.some((known) => known.id === id)) cards.delete(id), card.remove();
  }
  for (const known of objects) {
    const card = cards.get(known.id) ?? newCard(known.id);
    if (known.parts !== card.known?.parts) loadPicture(card.querySelector("img"), known);
    if (known.label !== card.known?.label) card.querySelector("input").value = known.label;
    card.querySelector("small").textContent = `${known.origin}, ${known.views} view${known.views === 1 ? "" : "s"}`;
    card.known = known;
  }
  $("count").textContent = objects.length || "";
  $("empty").hidden = objects.length > 0;
}

export function markSeen(found) {
  for (const [id, card] of cards) card.classList.toggle("seen", found.some((one) => one.id === id));
}
