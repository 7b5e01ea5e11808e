// What every page needs: requests to the app, and elements whose text is never markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

export function passage(title, text, className = "") {
  const body = element("div", "typed", text);
  body.dir = "auto";
  return element("div", `passage ${className}`, element("div", "kicker", title), body);
}

export async function request(path, body, signal) {
  const headers = { "content-type": "application/json" };
  const options = body === undefined ? {} : { method: "POST", headers, body: JSON.stringify(body) };
  let response, text;
  try {
    response = await fetch(path, { ...options, signal });
    text = await response.text();
  } catch {
    throw new Error("The app is not answering. Check that it is still running, then reload the page.");
  }
  if (response.ok) return JSON.parse(text);
  const isJson = response.headers.get("content-type") === "application/json";
  const error = new Error(isJson ? JSON.parse(text).error : text);
  throw Object.assign(error, { status: response.status });
}

// Runs `work` with `button` disabled, and shows its failure in the alert.
export async function attempt(work, { button, alert = byId("problem") } = {}) {
  alert.hidden = true;
  if (button) button.disabled = true;
  try {
    await work();
  } catch (error) {
    alert.textContent = error.message;
    alert.hidden = false;
    alert.scrollIntoView({ block: "nearest" });
  } finally {
    if (button) button.disabled = false;
  }
}

// Its buttons come disabled, since a click before this runs would only reload the page.
export function onSubmit(form, work, alert) {
  for (const button of form.querySelectorAll("button")) button.disabled = false;
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const values = Object.fromEntries(new FormData(form));
    attempt(() => work(values, event.submitter), { button: event.submitter, alert });
  });
}
