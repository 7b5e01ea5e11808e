// The Compare form offers only what the chosen runs have.

const form = document.querySelector("form[data-runs]");

function offer(name, values, shown = values.length > 1) {
  const select = form.elements[name];
  const chosen = select.value || select.dataset.chosen;
  select.dataset.chosen = "";
  select.replaceChildren(select.options[0], ...values.map((value) => new Option(value, value)));
  select.value = shown && values.includes(chosen) ? chosen : "";
  select.closest("label").hidden = !shown;
}

function follow() {
  const runs = JSON.parse(form.getAttribute("data-runs")); // `form.dataset` is one of its boxes
  const [baseline, other] = ["baseline", "candidate"].map((side) => runs.find(({ run }) => run === form.elements[side].value));
  const candidate = other ?? baseline;
  const hasChoice = baseline.judges.length > 1 || candidate.judges.length > 1;
  offer("baseline_judge", baseline.judges, hasChoice);
  offer("candidate_judge", candidate.judges, hasChoice);
  offer("criterion", baseline.criteria);
  offer("dataset", baseline.datasets);
}

if (form) {
  form.addEventListener("change", follow);
  follow();
}
