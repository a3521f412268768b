// Keeps a page current, sends its forms without leaving it, and follows logs. Every page can be read without this.
"use strict";

const RETRY_MS = 1000;
const RETRY_SIGNED_OUT_MS = 5000;
// The server pings whenever it has found the page unchanged, which on a slow hub is every 15 s or so.
const SILENCE_MS = 25000;
// A stream that is renewed in time is no outage.
const OUTAGE_NOTICE_MS = 2500;
const MAX_LOG_LINES = 2000;

/** @param {string} id @returns {HTMLElement | null} */
const byId = (id) => document.getElementById(id);

/** @param {string} html from the server's templates, which escape all text @returns {Document} */
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

/**
 * Replaces an element, and keeps the focus, the scroll positions and the open details that were in it.
 * @param {Element} old
 * @param {Element} fresh
 */
function replace(old, fresh) {
  const focused = old.contains(document.activeElement) ? document.activeElement : null;
  const href = focused?.getAttribute("href");
  const sameLinks = (/** @type {Element} */ root) =>
    [...root.querySelectorAll("a")].filter((link) => link.getAttribute("href") === href);
  const position = sameLinks(old).findIndex((link) => link === focused);
  const scrolled = [...old.querySelectorAll(".scroll[id]")].map(({ id, scrollLeft }) => ({ id, scrollLeft }));
  const opened = [...old.querySelectorAll("details[id][open]")].map(({ id }) => id);
  old.replaceWith(fresh);
  opened.forEach((id) => byId(id)?.setAttribute("open", ""));
  scrolled.forEach(({ id, scrollLeft }) => byId(id)?.scrollTo({ left: scrollLeft }));
  (focused?.id ? byId(focused.id) : sameLinks(fresh)[position])?.focus({ preventScroll: true });
}

/** What each live part was when it last came from the server. @type {Map<string, string>} */
const received = new Map();

/** @param {{title: string, main: string}} version */
function show({ title, main }) {
  const old = byId("main");
  const fresh = parse(main).getElementById("main");
  const isSamePage = old.dataset.page === fresh.dataset.page;
  // An outage must not take away what somebody has pasted.
  if (!isSamePage && old.querySelector("textarea")?.value) return;
  document.title = `${title} · Keelson`;
  for (const part of fresh.querySelectorAll("[data-live]")) {
    const html = part.outerHTML;
    if (isSamePage && received.get(part.id) !== html) replace(byId(part.id), part);
    received.set(part.id, html);
  }
  if (!isSamePage) replace(old, fresh);
}

/** @param {boolean} isLive */
function showConnection(isLive) {
  const wasStale = document.body.classList.contains("stale");
  document.body.classList.toggle("stale", !isLive);
  if (isLive) byId("connection").textContent = "● Live";
  else if (!wasStale) byId("connection").textContent = `✕ Disconnected since ${new Date().toLocaleTimeString()}. Trying again…`;
}

/** Follows the page's stream while the tab is visible, since a browser opens only six connections to a host. */
function followPage() {
  /** @type {EventSource | undefined} */ let source;
  /** @type {number | undefined} */ let next;
  /** @type {number | undefined} */ let outage;
  const noteOutage = () => (outage ??= setTimeout(() => showConnection(false), OUTAGE_NOTICE_MS));
  /** @param {number} delay */
  const reopenAfter = (delay) => {
    clearTimeout(next);
    next = setTimeout(open, delay);
  };
  const heard = () => {
    clearTimeout(outage);
    outage = undefined;
    showConnection(true);
    reopenAfter(SILENCE_MS);
  };
  function open() {
    source?.close();
    if (document.hidden) return;
    noteOutage();
    reopenAfter(SILENCE_MS * 5);
    source = new EventSource(location.pathname + location.search);
    source.addEventListener("ping", heard);
    source.onmessage = (event) => {
      const version = JSON.parse(event.data);
      heard();
      show(version);
      if (version.status !== 401) return;
      source.close();
      byId("connection").textContent = "";
      reopenAfter(RETRY_SIGNED_OUT_MS);
    };
    source.onerror = () => {
      source.close();
      noteOutage();
      reopenAfter(RETRY_MS);
    };
  }
  document.addEventListener("visibilitychange", open);
  open();
}

/** Sends a form, and shows only the answer's result, so that the fields keep what is in them. @param {SubmitEvent} event */
async function submitInPlace({ target: form, submitter }) {
  const result = byId("result");
  if (result.ariaBusy === "true") return;
  result.ariaBusy = "true";
  const body = new URLSearchParams(new FormData(form, submitter));
  form.querySelectorAll("details").forEach((details) => details.removeAttribute("open"));
  try {
    const text = await (await fetch(form.getAttribute("action"), { method: "POST", body })).text();
    const answer = parse(text).getElementById("result");
    const parts = answer?.querySelector("h1") ? answer.querySelectorAll(".notice") : answer?.childNodes;
    result.replaceChildren(...(parts?.length ? parts : [answer ? "You are not signed in." : text]));
  } catch {
    result.replaceChildren("The server did not answer, so it is not known whether this was done.");
  }
  result.ariaBusy = "false";
}

/** @type {EventSource | undefined} */
let logSource;

/** Starts or stops the logs. @param {HTMLFormElement} form */
function toggleLogs(form) {
  const pane = byId("logs");
  const button = form.querySelector("button");
  const stop = () => {
    logSource?.close();
    logSource = undefined;
    button.textContent = "Follow";
  };
  if (logSource) return stop();
  button.textContent = "Stop";
  pane.hidden = false;
  logSource = new EventSource(`${form.getAttribute("action")}&${new URLSearchParams(new FormData(form))}`);
  // Each stream starts with the latest lines.
  logSource.onopen = () => pane.replaceChildren();
  logSource.onmessage = (event) => {
    const { source, text, note, end } = JSON.parse(event.data);
    if (!pane.isConnected || end) stop();
    const isAtEnd = pane.scrollHeight - pane.scrollTop - pane.clientHeight < 40;
    const label = Object.assign(document.createElement("b"), { textContent: source ?? "note" });
    const line = document.createElement("span");
    line.append(label, " ", text ?? note ?? end);
    pane.append(line);
    if (pane.childElementCount > MAX_LOG_LINES) pane.firstChild.remove();
    if (isAtEnd) pane.scrollTop = pane.scrollHeight;
  };
}

function toggleTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = localStorage.theme = isDark ? "light" : "dark";
}

if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;

document.addEventListener("submit", (event) => {
  const isLogs = event.target.id === "follow-logs";
  if (!isLogs && !("inPlace" in event.target.dataset)) return;
  event.preventDefault();
  if (isLogs) toggleLogs(event.target);
  else submitInPlace(event);
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, textarea, select") || !byId("search")) return;
  event.preventDefault();
  byId("search").focus();
});

document.addEventListener("DOMContentLoaded", () => {
  byId("theme").hidden = false;
  byId("theme").onclick = toggleTheme;
  for (const part of document.querySelectorAll("[data-live]")) received.set(part.id, part.outerHTML);
  if (location.pathname !== "/sign-in") followPage();
});
