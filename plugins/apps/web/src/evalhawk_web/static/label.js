// The labelling page: one row at a time, by keyboard.

import { attempt, byId, element, request } from "./page.js";

const api = `/api${location.pathname}`;
const note = byId("note");
const choices = [...document.querySelectorAll("[data-answer]")];
const percent = (share) => `${(share * 100).toFixed(1)}%`;
const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
let row = null;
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

function show(state) {
  row = state.row;
  byId("row").replaceChildren(...(row ? partsOf(row) : []));
  byId("row").hidden = !row;
  byId("finished").hidden = Boolean(row);
  byId("answered").textContent = state.answered.toLocaleString("en");
  byId("undo").disabled = !state.answered;
  for (const control of [...choices, note]) control.disabled = !row;
  note.value = state.note ?? "";
  scrollTo(0, 0);
  refreshProgress();
}

function rateView({ name, value, low, high }) {
  const range = element("i", "range");
  range.style.left = percent(low);
  range.style.width = percent(high - low);
  const point = element("i", "point");
  point.style.left = percent(value);
  return element(
    "div",
    "rate",
    element("p", "figure", percent(value), " ", element("small", "", element("bdi", "", name))),
    element("div", "interval", range, point),
    element("p", "muted small", `95% interval ${percent(low)} to ${percent(high)}`),
  );
}

function showProgress({ rates, notes, as_of, labelled, more, advice }) {
  const goal = `${byId("remaining").dataset.width} points wide`;
  const paired = byId("remaining").hasAttribute("data-paired");
  const remaining = `About ${counted(more, paired ? "more item" : "more label")} for an interval ${goal}.`;
  const reached = row ? `The interval is now at most ${goal}. You can stop.` : "Nothing is left.";
  byId("remaining").textContent = advice || (more ? remaining : reached);
  byId("bar").value = labelled / (labelled + more) || 0;
  byId("rates").replaceChildren(...rates.map(rateView));
  byId("waiting").hidden = as_of > 0;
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

// A key pressed before the next row has arrived is dropped, or it would label a row unseen.
async function send(action, body, message) {
  if (busy) return;
  busy = true;
  await attempt(async () => {
    try {
      show(await request(`${api}/${action}`, body));
      byId("saved").textContent = message;
    } catch (error) {
      if (error.status === 409) show(await request(api));
      throw error;
    }
  });
  busy = false;
}

for (const button of choices) {
  button.addEventListener("click", () => {
    button.blur(); // so that Space scrolls the next row instead of answering it
    const body = { key: row.key, answer: button.dataset.answer, note: note.value };
    send("answer", body, `Saved: ${button.querySelector("b").textContent}.`);
  });
}
byId("undo").addEventListener("click", () => send("undo", {}, "Taken back. Answer it again."));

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
  else if (control) control.click();
  else return;
  event.preventDefault();
});

attempt(async () => show(await request(api)));
