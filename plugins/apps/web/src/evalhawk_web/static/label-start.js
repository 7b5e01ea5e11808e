// The form that starts or resumes labelling.

import { byId, onSubmit, request } from "./page.js";

const form = byId("start");

function listSheets() {
  const { run, sheet } = form.elements;
  const template = document.querySelectorAll("template")[run.selectedIndex];
  sheet.replaceChildren(template.content.cloneNode(true));
  sheet.selectedIndex = 0;
}

if (form) {
  listSheets();
  addEventListener("pageshow", listSheets);
  form.elements.run.addEventListener("change", listSheets);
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
