// The adapter editor: its fields, their live preview, one real call, and saving.

import { attempt, byId, element, onSubmit, passage, request } from "./page.js";

const PAUSE = 200; // milliseconds without typing before a preview
const model = new URLSearchParams(location.search).get("model").trim();
const form = byId("entry");
const sample = byId("sample");
const boxes = [...form.querySelectorAll("[data-field]")];
const fields = () => Object.fromEntries(boxes.map((box) => [box.name, box.value]));
let opened = null;
let timer = null;
let previews = 0;

function isEdited() {
  const differs = (box) => box.value !== opened.fields[box.name];
  return opened !== null && (form.elements.glob.value !== opened.glob || boxes.some(differs));
}

function open(entry) {
  opened = entry;
  form.elements.glob.value = entry.glob;
  for (const box of boxes) box.value = entry.fields[box.name];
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
    byId("prompt").replaceChildren();
    return;
  }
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
  preview();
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

for (const each of [form, sample]) {
  each.addEventListener("input", () => {
    if (each === form) byId("saved").textContent = isEdited() ? "Not saved yet." : "";
    clearTimeout(timer);
    timer = setTimeout(preview, PAUSE);
  });
}
sample.addEventListener("submit", (event) => event.preventDefault());

onSubmit(form, async ({ glob }) => {
  const stamp = glob === opened.glob ? opened.stamp : "";
  open(await request("/api/adapters/save", { model, glob, stamp, fields: fields() }));
  byId("saved").textContent = `Saved to ${opened.path}`;
});

byId("remove").addEventListener("click", ({ target }) => {
  const { glob, stamp } = opened;
  if (!confirm(`Remove the entry '${glob}' from your file?`)) return;
  const remove = async () => {
    open(await request("/api/adapters/save", { model, glob, stamp }));
    byId("saved").textContent = `Removed '${glob}'.`;
  };
  attempt(remove, { button: target });
});

onSubmit(
  byId("trial"),
  async (values) => {
    const outcome = byId("outcome");
    outcome.replaceChildren(element("p", "muted small", "Waiting for the model…"));
    const body = { ...values, model, fields: fields(), criterion: sample.elements.criterion.value };
    const found = await request("/api/adapters/try", body).finally(() => outcome.replaceChildren());
    outcome.append(
      ...found.prompt.map(({ role, text }) => passage(`Row ${found.id}, sent: ${role}`, text, "code")),
      passage("Raw reply", found.shown_reply, "code"),
      verdictView(found.verdict),
    );
    useSample(found);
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
