// The table of rows. It builds only the rows in view, and sets users' text only as text.
"use strict";
(() => {
  const byId = (id) => document.getElementById(id);
  if (!byId("data")) return;
  const PAGE = 25;
  const rows = JSON.parse(byId("data").textContent).map(
    ([id, source, kind, tone, facts, texts]) => ({ id, source, kind, tone, facts, texts }),
  );
  const [search, list, more] = ["search", "list", "more"].map(byId);
  const number = (value) => value.toLocaleString("en");
  let matches = [];

  function element(tag, className, ...children) {
    const made = document.createElement(tag);
    if (className) made.className = className;
    made.append(...children);
    return made;
  }

  function offer(field) {
    const counts = new Map();
    for (const row of rows) counts.set(row[field], (counts.get(row[field]) ?? 0) + 1);
    const select = byId(field);
    for (const [value, count] of counts) {
      select.add(new Option(`\u2068${value}\u2069 (${number(count)})`, value));
    }
    select.hidden = counts.size < 2;
    select.addEventListener("change", filter);
    return select;
  }

  function described(row) {
    const body = element("dl", "texts");
    for (const [title, text, cut] of row.texts) {
      const value = element("dd", "", text ? element("pre", "text", text) : element("i", "muted", "empty"));
      if (cut) value.append(element("p", "note", `Cut here: ${number(cut)} more characters.`));
      body.append(element("dt", "", title), value);
    }
    return body;
  }

  function listed(row) {
    const excerpt = element("span", "excerpt", row.texts[0][1].slice(0, 300));
    excerpt.dir = "auto";
    const summary = element(
      "summary", "",
      element("span", "id muted", element("bdi", "", row.id)),
      element("span", "outcome", element("span", `badge ${row.tone}`, row.kind)),
      excerpt,
      element("span", "verdict muted", element("bdi", "", source.hidden ? "" : row.source), element("span", "", row.facts)),
    );
    const details = element("details", "row", summary);
    details.addEventListener("toggle", () => details.append(described(row)), { once: true });
    return details;
  }

  function extend(count) {
    const shown = list.childElementCount;
    list.append(...matches.slice(shown, shown + count).map(listed));
    more.hidden = list.childElementCount === matches.length;
    byId("matches").textContent = matches.length
      ? `Showing ${number(list.childElementCount)} of ${number(matches.length)}`
      : "No row matches";
  }

  function holds(row, words) {
    row.folded ??= [row.id, row.facts, ...row.texts.map((text) => text[1])].join("\n").toLowerCase();
    return words.every((word) => row.folded.includes(word));
  }

  function filter() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    matches = rows.filter(
      (row) =>
        (!kind.value || row.kind === kind.value) &&
        (!source.value || row.source === source.value) &&
        (!words.length || holds(row, words)),
    );
    list.replaceChildren();
    extend(PAGE);
  }

  const [kind, source] = ["kind", "source"].map(offer);
  search.addEventListener("input", filter);
  more.addEventListener("click", () => extend(4 * PAGE));
  filter();
})();
