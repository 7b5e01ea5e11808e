// Says of each run in the list whether its numbers can be trusted.

import { element, request } from "./page.js";

const number = (value) => value.toLocaleString("en");

for (const place of document.querySelectorAll("[data-health]")) {
  try {
    const { problem, rows, errors, unknown } = await request(place.dataset.health);
    const badges = [
      problem && ["bad", "Broken"],
      errors && [problem ? "bad" : "warn", `${number(errors)} of ${number(rows)} verdicts are errors`],
      unknown && ["warn", `${number(unknown)} of ${number(rows)} verdicts are unknown`],
    ].filter(Boolean);
    if (!badges.length) badges.push(["good", "No errors"]);
    place.replaceChildren(...badges.map(([tone, text]) => element("span", `badge ${tone}`, text)));
    if (problem) place.append(element("span", "fault", problem));
  } catch (error) {
    place.replaceChildren(element("span", "fault", `Not checked. ${error.message}`));
  }
}
