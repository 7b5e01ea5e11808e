// The labelling page: one row at a time, by keyboard.

import { attempt, byId, element, request } from "./page.js";

const SLOW = 1000; // milliseconds after which a save is said to be waiting
const PATIENCE = 8000; // after which the app is asked what became of it
const REST = 400;
const api = `/api${location.pathname}`;
const heading = document.querySelector("h1");
const usualHeading = heading.textContent;
const note = byId("note");
const choices = [...document.querySelectorAll("[data-answer]")];
const percent = (share) => `${(share * 100).toFixed(1)}%`;
const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
let row = null;
let turn = 0;
let answered = 0;
let resting = false; // after a click, so that a double click cannot answer the next row
let busy = false;
let progressWanted = false;
let progressBusy = false;

function partsOf({ html, unanswered }) {
  const view = Object.assign(element("template"), { innerHTML: html }).content;
  for (const image of view.querySelectorAll("img")) {
    image.src = `${location.pathname}/${image.getAttribute("src")}`;
  }
  if (unanswered) view.append(element("p", "alert warn", "The app gave no output for this row."));
  return [view];
}

function showQuestion(own) {
  const isHeading = own && heading.hasAttribute("data-unasked");
  heading.textContent = isHeading ? own : usualHeading;
  heading.classList.toggle("long", heading.textContent.length > 120);
  byId("asked").textContent = isHeading ? "" : own;
}

function enableControls() {
  for (const button of choices) button.disabled = !row || busy || resting;
  byId("undo").disabled = !answered || busy || resting;
  note.disabled = !row;
}

function show(state) {
  ({ row, turn, answered } = state);
  showQuestion(row?.question ?? "");
  byId("row").replaceChildren(...(row ? partsOf(row) : []));
  byId("row").hidden = !row;
  byId("finished").hidden = Boolean(row);
  byId("answered").textContent = answered.toLocaleString("en");
  if (state.status) byId("saved").textContent = state.status;
  note.value = state.note;
  enableControls();
  scrollTo(0, 0);
  refreshProgress();
}

function rateView({ name, value, low, high }, scale) {
  const [least, most] = scale ?? [0, 1];
  const along = (distance) => percent(distance / (most - least));
  const shown = scale ? (mean) => mean.toFixed(2) : percent;
  const range = element("i", "range");
  range.style.left = along(low - least);
  range.style.width = along(high - low);
  const point = element("i", "point");
  point.style.left = along(value - least);
  return element(
    "div",
    "rate",
    element("p", "figure", shown(value), " ", element("small", "", element("bdi", "", name))),
    element("div", "interval", range, point),
    element("p", "muted small", `95% interval ${shown(low)} to ${shown(high)}`),
  );
}

function showProgress({ rates, scale, notes, as_of, until_update, labelled, more, advice }) {
  const { width } = byId("remaining").dataset;
  const goal = `${scale ? +((width / 100) * (scale[1] - scale[0])).toFixed(3) : width} points wide`;
  const paired = byId("remaining").hasAttribute("data-paired");
  const remaining = `About ${counted(more, paired ? "more item" : "more label")} for an interval ${goal}.`;
  const reached = row ? `The interval is now at most ${goal}. You can stop.` : "Nothing is left.";
  byId("remaining").textContent = advice || (more ? remaining : reached);
  byId("bar").value = labelled / (labelled + more) || 0;
  byId("rates").replaceChildren(...rates.map((rate) => rateView(rate, scale)));
  byId("waiting").textContent = as_of ? "" : `Appears after ${counted(until_update, paired ? "more item" : "more label")}.`;
  byId("notes").textContent = notes.join(" ");
  byId("as-of").textContent = as_of ? `As of ${counted(as_of, paired ? "item" : "label")}.` : "";
}

// Apart from the answers, since an update reads the whole run and must not hold up the next row.
async function refreshProgress() {
  progressWanted = true;
  if (progressBusy) return;
  progressBusy = true;
  while (progressWanted) {
    progressWanted = false;
    try {
      showProgress(await request(`${api}/progress`));
    } catch (error) {
      byId("remaining").textContent = `Progress is unknown. ${error.message}`;
    }
  }
  progressBusy = false;
}

function sayPending(text) {
  byId("pending").textContent = text;
  byId("pending").hidden = !text;
}

// Without a reply, only the app knows whether the change was made. Ask until it says.
async function settle() {
  sayPending("The app has not confirmed that. Waiting for it… If it has stopped, start it again: earlier answers are saved.");
  for (;;) {
    try {
      return await request(`${api}/settle`, {}, AbortSignal.timeout(PATIENCE));
    } catch (error) {
      if (error.status) throw error;
      await new Promise((resolve) => setTimeout(resolve, SLOW));
    }
  }
}

async function change(action, body) {
  try {
    return show(await request(`${api}/${action}`, { ...body, turn }, AbortSignal.timeout(PATIENCE)));
  } catch (error) {
    const [state, typed] = [await settle(), note.value];
    const isUnchanged = state.changed !== turn;
    const isSameRow = state.row?.html === row?.html;
    show(state);
    if (isUnchanged) byId("saved").textContent = "Nothing was changed.";
    if (isUnchanged && isSameRow) note.value = typed;
    if (error.status) throw error;
    if (isUnchanged) throw new Error("That did not reach the app, so nothing was changed. Try again.");
  }
}

// A key pressed before the next row has arrived is dropped, or it would label a row unseen.
async function send(control) {
  const isUndo = control === byId("undo");
  if (busy || !(isUndo ? answered : row)) return;
  busy = true;
  const slow = setTimeout(() => {
    if (byId("pending").hidden) sayPending("Saving…");
    enableControls();
  }, SLOW);
  await attempt(() => (isUndo ? change("undo", {}) : change("answer", { answer: control.dataset.answer, note: note.value })));
  clearTimeout(slow);
  sayPending("");
  busy = false;
  enableControls();
}

function rest(isResting) {
  resting = isResting;
  document.querySelector(".choices").classList.toggle("resting", resting);
  enableControls();
}

for (const button of [...choices, byId("undo")]) {
  button.addEventListener("click", (event) => {
    button.blur(); // so that Space scrolls the next row instead of pressing the button again
    if (event.detail > 1) return;
    send(button);
    rest(true);
    setTimeout(rest, REST, false);
  });
}
for (const link of document.querySelectorAll("[data-review]")) link.href = `${location.pathname}/review`;

// Labels may have been withdrawn or added while the page was out of sight.
addEventListener("focus", async () => {
  const state = await request(api).catch(() => null);
  if (!state || busy || state.turn < turn) return;
  if (state.turn === turn && state.row?.html === row?.html) {
    byId("answered").textContent = (answered = state.answered).toLocaleString("en");
    enableControls();
    refreshProgress();
  } else show(state);
});

addEventListener("keydown", (event) => {
  if (event.target === note) {
    if (["Enter", "Escape"].includes(event.key) && !event.isComposing) note.blur();
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  // On a Cyrillic or Arabic layout, the key's place stands for its Latin letter.
  const typed = /^[ -~]$/.test(event.key) ? event.key : event.code.replace(/^(Key|Digit)/, "");
  const key = typed.toLowerCase();
  const control = [...choices, byId("undo")].find((each) => key && each.dataset.key === key);
  if (key === "n") note.focus();
  else if (control) send(control);
  else return;
  event.preventDefault();
});

attempt(async () => show(await request(api)));
