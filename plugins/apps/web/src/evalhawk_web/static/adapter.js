// The adapter editor: its fields, their live preview, one real call, and saving.

import { attempt, byId, element, onSubmit, passage, request } from "./page.js";

const PAUSE = 200; // milliseconds without typing before a preview
const model = new URLSearchParams(location.search).get("model").trim();
const form = byId("entry");
const sample = byId("sample");
const trial = byId("trial");
const boxes = [...form.querySelectorAll("[data-field]")];
const fields = () => Object.fromEntries(boxes.map((box) => [box.name, box.value]));
let opened = null;
let timer = null;
let previews = 0;
let edits = 0; // of anything that a trial depends on

function isEdited() {
  const differs = (box) => box.value !== opened.fields[box.name];
  return opened !== null && (form.elements.glob.value !== opened.glob || boxes.some(differs));
}

function open(entry) {
  opened = entry;
  form.elements.glob.value = entry.glob;
  for (const box of boxes) box.value = entry.fields[box.name];
  byId("enabled").checked = !/^(false|no)$/i.test(entry.fields.enabled);
  byId("anyway").hidden = true;
  byId("source").textContent = entry.source;
  byId("remove").hidden = !entry.stamp;
  form.inert = false;
  preview();
}

function verdictView({ text, tone, details }) {
  return element("p", "reading", element("span", `badge ${tone}`, text), " ", element("bdi", "small", details));
}

async function preview() {
  const turn = ++previews;
  const body = { fields: fields(), ...Object.fromEntries(new FormData(sample)) };
  const found = await request("/api/adapters/preview", body).catch((error) => ({ problem: error.message }));
  if (turn !== previews) return;
  if (found.problem) {
    byId("reading").replaceChildren(element("p", "alert bad", found.problem));
    for (const id of ["prompt", "examples"]) byId(id).replaceChildren();
    return;
  }
  const cause = byId("enabled").checked ? "The entry is empty" : "Switched off. Its fields are kept";
  byId("off").textContent = `${cause}, and matching models get the default prompt.`;
  byId("off").hidden = !found.is_off;
  form.classList.toggle("off", !byId("enabled").checked);
  byId("examples").replaceChildren(...found.failed_examples.map((text) => element("p", "alert bad small", text)));
  for (const box of boxes) {
    if (box.name !== "extends") box.placeholder = found.inherited[box.name];
  }
  byId("reading").replaceChildren(
    ...(found.verdict ? [verdictView(found.verdict)] : []),
    ...(found.adapted ? [passage("Adapted text", found.adapted, "code")] : []),
    ...found.warnings.map((warning) => element("p", "alert warn small", warning)),
  );
  byId("prompt").replaceChildren(...found.prompt.map(({ role, text }) => passage(`Sent: ${role}`, text, "code")));
}

function useSample(values) {
  for (const name of ["reply", "input", "output", "criterion"]) {
    if (name in values) sample.elements[name].value = values[name];
  }
  return preview();
}

function forgetTrial() {
  edits++;
  byId("outcome").replaceChildren();
  byId("trial-problem").hidden = true;
}

// The page may be about a glob, which is no model's name.
function offerModels() {
  const served = JSON.parse(trial.elements.base_url.selectedOptions[0].dataset.models);
  byId("served").replaceChildren(...served.map((name) => new Option(name)));
  trial.elements.model.value = served[0] ?? (/[*?[]/.test(model) ? "" : model);
}

async function listReplies() {
  const replies = await request(`/api/adapters/replies?${new URLSearchParams({ model })}`);
  for (const [index, { reply, error }] of replies.entries()) {
    const excerpt = reply.trim().replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, " ").slice(0, 70);
    byId("stored").append(new Option(error ? `(${error}) ${excerpt}` : excerpt, index));
  }
  byId("stored-field").hidden = !replies.length;
  byId("stored").addEventListener("change", ({ target }) => useSample(replies[target.value] ?? {}));
}

byId("enabled").addEventListener("input", ({ target }) => {
  byId("enabled-text").value = target.checked ? "" : "false";
});
for (const each of [form, trial, sample.elements.criterion]) each.addEventListener("input", forgetTrial);
if (trial.elements.base_url) {
  offerModels();
  trial.elements.base_url.addEventListener("change", offerModels);
}
for (const each of [form, sample]) {
  each.addEventListener("input", () => {
    if (each === form) byId("saved").textContent = isEdited() ? "Not saved yet." : "";
    clearTimeout(timer);
    timer = setTimeout(preview, PAUSE);
  });
}
sample.addEventListener("submit", (event) => event.preventDefault());

onSubmit(form, async ({ glob }, button) => {
  const stamp = glob === opened.glob ? opened.stamp : "";
  const body = { model, glob, stamp, fields: fields(), despite_examples: button === byId("anyway") };
  try {
    open(await request("/api/adapters/save", body));
  } catch (error) {
    byId("anyway").hidden = error.status !== 422;
    throw error;
  }
  byId("saved").textContent = `Saved to ${opened.path}`;
});

byId("remove").addEventListener("click", ({ target }) => {
  const { glob, stamp } = opened;
  if (!confirm(`Remove the entry '${glob}' from your file?`)) return;
  const remove = async () => {
    open(await request("/api/adapters/save", { model, glob, stamp }));
    forgetTrial();
    byId("saved").textContent = `Removed '${glob}'.`;
  };
  attempt(remove, { button: target });
});

onSubmit(
  trial,
  async (values) => {
    const [outcome, asked] = [byId("outcome"), edits];
    outcome.replaceChildren(element("p", "muted small", "Waiting for the model…"));
    const body = { ...values, fields: fields(), criterion: sample.elements.criterion.value };
    const found = await request("/api/adapters/try", body).finally(() => outcome.replaceChildren());
    if (asked === edits) await useSample(found);
    if (asked !== edits) throw new Error("The fields changed during the call. Call the model again.");
    outcome.append(
      verdictView(found.verdict),
      passage("Raw reply", found.shown_reply, "code"),
      ...found.prompt.map(({ role, text }) => passage(`Row ${found.id}, sent: ${role}`, text, "code")),
    );
    trial.scrollIntoView({ block: "start" });
  },
  byId("trial-problem"),
);

addEventListener("beforeunload", (event) => {
  if (isEdited()) event.preventDefault();
});

attempt(async () => {
  open(await request(`/api/adapters/entry${location.search}`));
  await listReplies();
});
