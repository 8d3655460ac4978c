// The editor works without this script. It adds the preview, pictures and link completion,
// and saves without leaving the page, so that a failure cannot take the typed text with it.
"use strict";

const UNREACHABLE = "The server cannot be reached.";
let unsaved = false;

const causeIn = (page) => page.querySelector("main h1")?.textContent ?? "The server gave no answer.";

function showFailure(form, message) {
  const notice = form.querySelector("[data-failure]");
  notice.hidden = !message;
  notice.role = message ? "alert" : null;
  notice.querySelector("p").textContent = message;
  if (message) notice.scrollIntoView({ block: "nearest" });
}

// Unlike setRangeText, this can be undone with Ctrl+Z.
function replaceText(text, start, end, replacement) {
  text.focus();
  text.setSelectionRange(start, end);
  document.execCommand("insertText", false, replacement);
}

function runPanes(form, text) {
  const pane = form.querySelector(".pane");
  const tabs = all("[data-pane]", form);
  let asked = 0;

  async function show(tab) {
    const turn = ++asked;
    const writing = tab.dataset.pane === "write";
    for (const each of tabs) each.setAttribute("aria-pressed", each === tab);
    text.hidden = !writing;
    pane.hidden = writing;
    if (writing) return text.focus();
    pane.replaceChildren();
    const page = await fetch("/preview", { method: "POST", body: new FormData(form) })
      .then((response) => response.text())
      .then(parsed, () => null);
    if (turn !== asked) return;
    const shown = page?.getElementById(tab.dataset.pane);
    const failure = Object.assign(document.createElement("p"), { className: "bar muted" });
    failure.textContent = page ? causeIn(page) : UNREACHABLE;
    pane.replaceChildren(...(shown ? shown.childNodes : [failure]));
  }

  for (const tab of tabs) tab.addEventListener("click", () => show(tab));
}

function runSaving(form, text, uploads) {
  async function send(button) {
    if ((await Promise.all(uploads)).includes(false)) return;
    const body = new FormData(form, button);
    body.set("by_script", "1");
    const response = await fetch(form.getAttribute("action"), { method: "POST", body });
    if (response.ok && response.headers.has("Location")) {
      unsaved = false;
      return location.assign(response.headers.get("Location"));
    }
    const page = parsed(await response.text());
    // Only a page that hands the text back may take this one's place.
    if (!page.querySelector("main textarea")) return showFailure(form, `${causeIn(page)} Your text is still here.`);
    document.querySelector("main").replaceWith(page.querySelector("main"));
    showTimes();
    scrollTo(0, 0);
    runEditor();
  }

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    event.stopPropagation();
    if (text.readOnly) return;
    text.readOnly = true;
    if (!uploads.size) showFailure(form, "");
    await send(event.submitter).catch(() => showFailure(form, `${UNREACHABLE} Your text is still here: try again.`));
    text.readOnly = false;
  });
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      form.querySelector("button.primary").click();
    }
  });
}

function runPictures(form, text, uploads) {
  let count = 0;

  async function store(file) {
    const body = new FormData();
    for (const name of ["csrf", "path", "reason"]) body.set(name, form.elements[name].value);
    body.set("files", file);
    const response = await fetch("/editor/picture", { method: "POST", body }).catch(() => null);
    if (!response?.ok) throw new Error(response ? causeIn(parsed(await response.text())) : UNREACHABLE);
    return (await response.json()).markdown;
  }

  async function attach(file) {
    const placeholder = `![Uploading picture ${++count}…]()`;
    replaceText(text, text.selectionStart, text.selectionEnd, placeholder);
    const markdown = await store(file).catch((error) => {
      showFailure(form, `${file.name} was not added. ${error.message}`);
      return "";
    });
    const at = text.value.indexOf(placeholder);
    const end = at + placeholder.length;
    // A caret just after the placeholder would come to select what replaces it.
    if (at >= 0) text.setRangeText(markdown, at, end, text.selectionStart === end ? "end" : "preserve");
    return Boolean(markdown);
  }

  function receive(event, files) {
    if (!files.length) return;
    event.preventDefault();
    if (text.readOnly) return;
    showFailure(form, "");
    for (const file of files) {
      const upload = attach(file).finally(() => uploads.delete(upload));
      uploads.add(upload);
    }
  }

  text.addEventListener("paste", (event) => {
    // Office programs put a picture of the copied text beside the text.
    if (!event.clipboardData.types.includes("text/rtf")) receive(event, event.clipboardData.files);
  });
  text.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    text.classList.add("dropping");
  });
  text.addEventListener("dragleave", () => text.classList.remove("dropping"));
  text.addEventListener("drop", (event) => {
    text.classList.remove("dropping");
    receive(event, event.dataTransfer.files);
  });
}

// A textarea does not tell where its caret is, so the text is laid out again in a hidden copy.
function caretBox(text, offset) {
  const mirror = Object.assign(document.createElement("div"), { className: "caret-mirror" });
  const { left, top } = text.getBoundingClientRect();
  const { fontFamily, fontSize, lineHeight, padding, tabSize, direction } = getComputedStyle(text);
  Object.assign(mirror.style, { fontFamily, fontSize, lineHeight, padding, tabSize, direction });
  Object.assign(mirror.style, { left: `${left}px`, top: `${top - text.scrollTop}px`, width: `${text.clientWidth}px` });
  mirror.append(text.value.slice(0, offset), Object.assign(document.createElement("span"), { textContent: "[" }));
  document.body.append(mirror);
  const box = mirror.lastChild.getBoundingClientRect();
  mirror.remove();
  return box;
}

function runCompletion(form, text) {
  const list = form.querySelector(".completions");
  let asked = 0;
  let selected = 0;

  function typedName() {
    const before = text.value.slice(Math.max(0, text.selectionEnd - 200), text.selectionEnd);
    return /\[\[([^[\]#|\n]*)$/.exec(before)?.[1];
  }

  function close() {
    asked++;
    list.hidden = true;
    text.removeAttribute("aria-activedescendant");
  }

  function select(index) {
    selected = (index + list.children.length) % list.children.length;
    all("li", list).forEach((option, at) => option.setAttribute("aria-selected", at === selected));
    text.setAttribute("aria-activedescendant", list.children[selected].id);
  }

  function accept(option) {
    const typed = typedName();
    const caret = text.selectionEnd;
    // Inside a link that is already closed, the rest of the old name goes and what follows it stays.
    const [, name, end] = /^(?:([^[\]#|\n]*)([#|][^[\]\n]*\]\]|\]\]))?/.exec(text.value.slice(caret, caret + 400));
    const replaced = (name ?? "").length + (end ?? "").length;
    if (typed !== undefined) replaceText(text, caret - typed.length, caret + replaced, option.dataset.link + (end ?? "]]"));
    close();
  }

  async function offer() {
    const typed = typedName();
    if (typed === undefined) return close();
    const turn = ++asked;
    const query = new URLSearchParams({ typed, path: form.elements.path.value });
    const { items } = await fetch(`/editor/links?${query}`)
      .then((response) => response.json())
      .catch(() => ({}));
    if (turn !== asked) return;
    if (!items?.length) return close();
    const kept = list.hidden ? 0 : items.findIndex(({ path }) => path === list.children[selected].textContent);
    list.replaceChildren();
    for (const [at, { path, link }] of items.entries()) {
      const option = Object.assign(document.createElement("li"), { id: `completion-${at}`, role: "option" });
      option.textContent = path;
      option.dataset.link = link;
      list.append(option);
    }
    list.hidden = false;
    const box = caretBox(text, text.selectionEnd - typed.length);
    const fitsBelow = box.bottom + list.offsetHeight + 8 < innerHeight;
    list.style.left = `${Math.max(0, Math.min(box.left - 12, innerWidth - list.offsetWidth - 8))}px`;
    list.style.top = `${fitsBelow ? box.bottom + 4 : box.top - list.offsetHeight - 4}px`;
    select(selected && Math.max(kept, 0));
  }

  text.setAttribute("aria-controls", list.id);
  text.addEventListener("input", offer);
  for (const name of ["blur", "click", "wheel"]) text.addEventListener(name, close, { passive: true });
  text.addEventListener("keydown", (event) => {
    if (list.hidden || event.isComposing || event.ctrlKey || event.metaKey) return;
    if (["ArrowLeft", "ArrowRight", "Home", "End", "Escape"].includes(event.key)) return close();
    if (event.key === "ArrowDown") select(selected + 1);
    else if (event.key === "ArrowUp") select(selected - 1);
    else if (event.key === "Enter" || event.key === "Tab") accept(list.children[selected]);
    else return;
    event.preventDefault();
  });
  list.addEventListener("mousedown", (event) => {
    event.preventDefault();
    if (event.target.matches("li")) accept(event.target);
  });
}

function runEditor() {
  const form = document.getElementById("editor");
  if (!form) return;
  const text = form.elements.content;
  const uploads = new Set();
  if ("unsaved" in form.dataset) {
    unsaved = true;
    // The address names the revision that the text comes from, which a merge changes.
    history.replaceState(null, "", form.dataset.address);
  }
  text.addEventListener("input", () => (unsaved = true));
  // The browser may have put back what was typed on an earlier visit.
  addEventListener("pageshow", () => (unsaved ||= text.value !== text.defaultValue));
  runPanes(form, text);
  runSaving(form, text, uploads);
  runPictures(form, text, uploads);
  runCompletion(form, text);
}

addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
runEditor();
