"use strict";
// The server writes all the HTML. This searches a report, keeps a console fresh, and says times in the reader's terms.
const SHORT = 25; // rows of a report's list, until all are asked for
const POLL_MS = 2000;
const isLive = "live" in document.body.dataset;
const input = document.querySelector("input");
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function tellTimes() {
  const now = Number(document.querySelector("[data-now]")?.dataset.now);
  for (const time of all("[data-ago]")) {
    const seconds = Math.max(now - time.dataset.ago, 0);
    const [unit, size] = [["days", 86400], ["h", 3600], ["min", 60]].find(([, size]) => seconds >= 2 * size) ?? [];
    const text = unit ? `seen ${Math.round(seconds / size)} ${unit} ago` : "seen just now";
    if (time.textContent !== text) time.textContent = text;
  }
  for (const time of all("[data-local]:empty")) {
    const date = new Date(time.dataset.local * 1000);
    if (date.getTimezoneOffset()) time.textContent = `${date.toLocaleString()} your time`;
  }
}

function filter(whole = false) {
  const search = input.value.trim();
  const literal = search.replace(/[^\w\s]/g, "\\$&");
  const pattern = new RegExp(/^\d+(\.\d+){3}$/.test(search) ? `(?:^|[^\\d.])${literal}(?!\\d)` : literal, "i");
  for (const section of all("section").filter((one) => one.querySelector(".rows"))) {
    const rows = all(".rows > *", section);
    const most = whole || section.dataset.whole ? Infinity : SHORT;
    let found = 0;
    for (const row of rows) row.hidden = !pattern.test(row.dataset.words) || ++found > most;
    const part = found > most ? `The first ${most} of ${found.toLocaleString("en")}` : search ? `${found || "None"}` : "";
    section.querySelector("[data-count]").textContent = part + (search ? ` that match “${search}”` : "");
    section.querySelector("button").hidden = found <= most;
  }
}

const served = new Map(all("main > section").map((section) => [section.id, section.outerHTML]));
let asked = 0;
let heardAt = new Date();
let isPressed = false;

async function refresh() {
  const turn = ++asked;
  const lost = document.getElementById("lost");
  try {
    const reply = await fetch(location.origin + location.pathname + location.search, { signal: AbortSignal.timeout(15000) });
    if (!reply.ok) throw new Error(reply.statusText);
    const page = new DOMParser().parseFromString((await reply.text()).replace(/<style>[^]*?<\/style>/, ""), "text/html");
    if (turn !== asked) return;
    [heardAt, lost.hidden, document.title] = [new Date(), true, page.title];
    all("main > section", page).forEach(swap);
    tellTimes();
  } catch {
    lost.querySelector("span").textContent = heardAt.toLocaleString();
    lost.hidden = false;
    document.title = "No answer - edgeids";
  }
}

function swap(fresh) {
  const old = document.getElementById(fresh.id);
  const selection = getSelection();
  const isInUse = isPressed || (fresh.id !== "verdict" && !selection.isCollapsed && old.contains(selection.anchorNode));
  if (served.get(fresh.id) === fresh.outerHTML || isInUse) return;
  served.set(fresh.id, fresh.outerHTML);
  const focused = old.contains(document.activeElement) && document.activeElement.id;
  for (const one of all("details", fresh)) {
    one.open = document.getElementById(one.id)?.open ?? false;
    one.classList.toggle("fresh", !document.getElementById(one.id) && !location.search);
  }
  old.replaceWith(fresh);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

async function find(text) {
  input.value = text;
  if (!isLive) return filter();
  history.replaceState(null, "", location.origin + location.pathname + (text ? `?q=${encodeURIComponent(text)}` : ""));
  await refresh();
}

async function reveal(id) {
  const row = () => document.getElementById(`i-${id}`);
  if (!row() || row().hidden) await find(id);
  if (!row()) return;
  row().open = true;
  row().scrollIntoView();
}

document.addEventListener("click", async (event) => {
  const target = event.target.closest("[data-case], [data-find], button");
  if (!target) return;
  event.preventDefault();
  if (target.dataset.case) return reveal(target.dataset.case);
  if (target.dataset.find) {
    await find(target.dataset.find);
    return document.getElementById("incidents").scrollIntoView();
  }
  target.closest("section").dataset.whole = "yes";
  filter();
});
let typing;
input.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => find(input.value), isLive ? 300 : 0);
});
input.form.addEventListener("submit", (event) => {
  event.preventDefault();
  document.getElementById("incidents").scrollIntoView();
});
for (const name of ["pointerdown", "pointerup", "pointercancel", "contextmenu"]) {
  addEventListener(name, () => (isPressed = name === "pointerdown"));
}
addEventListener("beforeprint", () => {
  if (!isLive) filter(true);
  for (const one of all("#incidents details")) one.open = true;
});

tellTimes();
if (!isLive) filter();
if (location.hash.startsWith("#i-")) reveal(location.hash.slice(3));
if (isLive) {
  setTimeout(async function poll() {
    await refresh();
    setTimeout(poll, document.hidden ? 5 * POLL_MS : POLL_MS);
  }, POLL_MS);
}
