// Adds, refreshes and forgets endpoints.

import { onSubmit, request } from "./page.js";

for (const form of document.querySelectorAll("[data-endpoint]")) {
  onSubmit(form, async (values, button) => {
    await request("/api/endpoints", { ...values, forget: button.name === "forget" });
    location.reload();
  });
}
