// Every page works without this script. It adds local times, shortcuts and the live feed.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const parsed = (html) => new DOMParser().parseFromString(html, "text/html");

// Times

const ago = new Intl.RelativeTimeFormat("en", { numeric: "auto" });
const exact = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });
const dated = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

function showTimes() {
  for (const time of all("time[datetime]")) {
    const at = new Date(time.dateTime);
    const minutes = Math.floor((Date.now() - at) / 60000);
    time.title = exact.format(at);
    if (time.closest(".chip, [data-exact]")) time.textContent = time.title;
    else if (minutes < -1 || minutes >= 7 * 1440) time.textContent = dated.format(at);
    else if (minutes >= 1440) time.textContent = ago.format(-Math.round(minutes / 1440), "day");
    else if (minutes >= 60) time.textContent = ago.format(-Math.floor(minutes / 60), "hour");
    else time.textContent = minutes < 1 ? "just now" : ago.format(-minutes, "minute");
  }
}
showTimes();
setInterval(showTimes, 60000);

// The server fills and reads time fields in UTC. The reader sees and types their own zone.
for (const input of all("input[type=datetime-local]")) {
  const at = new Date(`${input.getAttribute("value")}Z`);
  if (input.defaultValue && !isNaN(at)) {
    input.value = new Date(at - at.getTimezoneOffset() * 60000).toISOString().slice(0, -1);
  }
  input.labels[0].querySelector(".zone").remove();
  input.form.addEventListener("formdata", ({ formData }) => {
    if (input.value) formData.set(input.name, new Date(input.value).toISOString());
  });
}

// Buttons, menus and keys

async function copy(button) {
  getSelection().selectAllChildren(button.previousElementSibling);
  // Without HTTPS there is no clipboard, and the text is left selected.
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(button.previousElementSibling.textContent);
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

document.addEventListener("click", (event) => {
  for (const menu of all(".menu[open]")) menu.open = menu.contains(event.target);
  const button = event.target.closest("button");
  if (button?.dataset.confirm && !confirm(button.dataset.confirm)) event.preventDefault();
  if (button?.matches("[data-copy]")) copy(button);
  if (button?.matches("[data-back]")) history.back();
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector(".search input");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.select();
  }
  if (event.key === "Escape") {
    for (const menu of all(".menu[open]")) {
      menu.open = false;
      menu.querySelector("summary").focus();
    }
  }
});

// A double click must not make two keys, or meet its own change as a conflict.
let lastSent = -Infinity;
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (event.timeStamp - lastSent < 1000) event.preventDefault();
  else lastSent = event.timeStamp;
});

for (const input of all("input[data-most-bytes]")) {
  input.addEventListener("change", () => {
    const bytes = [...input.files].reduce((sum, file) => sum + file.size, 0);
    const { mostBytes, mostFiles } = input.dataset;
    if (input.files.length > mostFiles) input.setCustomValidity(`Choose at most ${mostFiles} files at a time.`);
    else input.setCustomValidity(bytes > mostBytes ? "That is more than can be sent at a time." : "");
  });
}

// A browser puts the caret before the text that a field starts with.
for (const input of all("input[autofocus]")) {
  if (input.selectionStart !== null) input.setSelectionRange(input.value.length, input.value.length);
}

const tree = document.querySelector(".tree");
const current = tree?.querySelector("[aria-current]");
if (current) tree.scrollTop = current.offsetTop - tree.clientHeight / 3;

// The live feed

function runFeed(light) {
  let source;
  let stale = false;
  let loading = false;

  function replace(page) {
    const known = new Set(all("#feed [id]").map((each) => each.id));
    const opened = all("#feed details[open]").map((each) => each.id);
    const focused = document.activeElement.closest("#feed a")?.getAttribute("href");
    const inView = scrollY > 0 && all("#feed .change").find((each) => each.getBoundingClientRect().top > 0);
    const top = inView && inView.getBoundingClientRect().top;
    for (const id of ["chart", "feed"]) document.getElementById(id).replaceWith(page.getElementById(id));
    for (const change of all("#feed .change")) change.classList.toggle("fresh", !known.has(change.id));
    for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
    showTimes();
    // What the reader is looking at, or about to click, stays where it is.
    const kept = inView && document.getElementById(inView.id);
    if (kept) scrollBy(0, kept.getBoundingClientRect().top - top);
    all("#feed a").find((link) => link.getAttribute("href") === focused)?.focus({ preventScroll: true });
  }

  async function refresh() {
    stale = true;
    if (loading) return;
    loading = true;
    while (stale) {
      stale = false;
      const response = await fetch(location.href, { redirect: "manual" }).catch(() => null);
      const html = response?.ok && (await response.text().catch(() => null));
      const wait = Number(response?.headers.get("Retry-After"));
      if (html) replace(parsed(html));
      else if (wait || !response) stale = true;
      await new Promise((resume) => setTimeout(resume, 1000 * (wait || 1)));
    }
    loading = false;
  }

  function say(text) {
    light.textContent = text;
    light.classList.toggle("on", text === "Live");
  }

  // A browser allows few connections to one server, so a hidden tab gives its own back.
  function connect() {
    source?.close();
    if (document.hidden) return;
    source = new EventSource(document.getElementById("feed").dataset.live);
    source.onopen = () => say("Live");
    source.onerror = () => say(source.readyState === source.CLOSED ? "Not live: reload the page" : "Reconnecting…");
    source.onmessage = refresh;
  }
  document.addEventListener("visibilitychange", connect);
  connect();
}
all(".live").forEach(runFeed);
