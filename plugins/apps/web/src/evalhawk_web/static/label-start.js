// The form that starts or resumes labelling.

import { byId, onSubmit, request } from "./page.js";

const form = byId("start");

function listSheets() {
  const { run, sheet } = form.elements;
  const template = document.querySelectorAll("template")[run.selectedIndex];
  sheet.replaceChildren(template.content.cloneNode(true));
  sheet.selectedIndex = 0;
  linkReview();
}

function linkReview() {
  const { run, sheet } = form.elements;
  byId("review").href = `/labels?${new URLSearchParams({ run: run.value, sheet: sheet.value })}`;
}

if (form) {
  listSheets();
  addEventListener("pageshow", listSheets);
  form.elements.run.addEventListener("change", listSheets);
  form.elements.sheet.addEventListener("change", linkReview);
  onSubmit(form, async (values, button) => {
    const title = button.textContent;
    button.textContent = "Drawing the sample…";
    try {
      const { url } = await request("/api/label", {
        ...values,
        sheet: Number(values.sheet),
        width: values.width / 100,
        overlap: Boolean(values.overlap),
      });
      location.assign(url);
    } finally {
      button.textContent = title;
    }
  });
}
