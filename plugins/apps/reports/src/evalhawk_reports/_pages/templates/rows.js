// The table of rows. They come from the file itself or from the web app, a page at a time.
// The address holds the filter, so the controls and the rows agree after Back or a reload.
(() => {
  const byId = (id) => document.getElementById(id);
  if (!byId("listing")) return;
  const PAGE = 25;
  const FACETS = ["outcome", "judge", "criterion", "dataset"];
  const FIELDS = [...FACETS, "column", "value", "search"];
  const number = (value) => value.toLocaleString("en");
  const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;
  const inert = (text) => text.replace(CONTROLS, (found) => {
    const code = found.charCodeAt(0).toString(16).padStart(2, "0");
    return `\\${code.length > 2 ? "u" : "x"}${code}`;
  });

  function element(tag, className, ...children) {
    const made = document.createElement(tag);
    if (className) made.className = className;
    made.append(...children);
    return made;
  }

  const facetsOf = (row) => row.verdicts.map(([judge, criterion, outcome]) => (
    { outcome, judge: [judge], criterion: [criterion], dataset: [row.dataset] }
  ));
  const fits = (filter, verdict, but) =>
    verdict.outcome.length && FACETS.every((f) => f === but || !filter[f] || verdict[f].includes(filter[f]));

  // It answers as the web app's `RowFilter` does.
  function fileSource(rows) {
    const ENTITIES = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&#34;": '"', "&#39;": "'" };
    const textOf = (row) => [row.id, ...[...row.html.matchAll(/<div class="typed"[^>]*>([^<]*)/g)].map((m) => m[1])]
      .join("\n").replace(/&(amp|lt|gt|#34|#39);/g, (entity) => ENTITIES[entity]).toLowerCase();
    const valuesOf = (row, { column }) => (Object.hasOwn(row.cells, column) ? row.cells[column] : []);
    const hasValue = (row, filter) => !filter.value || valuesOf(row, filter).includes(filter.value);
    const fitting = (row, filter, but) => (row.facets ??= facetsOf(row)).filter((v) => fits(filter, v, but));
    function searched({ search }) {
      const words = search.toLowerCase().split(/\s+/).filter(Boolean);
      return rows.filter((row) => words.every((word) => (row.text ??= textOf(row)).includes(word)));
    }
    const matches = (filter) => searched(filter).filter((row) => hasValue(row, filter) && fitting(row, filter).length);
    return {
      rows: (filter, start) => matches(filter).slice(start, start + PAGE),
      counts(filter) {
        const choices = Object.fromEntries([...FACETS, "value"].map((field) => [field, new Map()]));
        const add = (field, values) => {
          for (const value of new Set(values)) choices[field].set(value, (choices[field].get(value) ?? 0) + 1);
        };
        for (const row of searched(filter)) {
          if (fitting(row, filter).length) add("value", valuesOf(row, filter));
          if (hasValue(row, filter)) for (const f of FACETS) add(f, fitting(row, filter, f).flatMap((v) => v[f]));
        }
        return { total: matches(filter).length, choices };
      },
    };
  }

  function appSource(address) {
    async function ask(filter, more, signal) {
      const url = new URL(address, location);
      for (const [field, value] of Object.entries({ ...filter, ...more })) url.searchParams.set(`row.${field}`, value);
      const response = await fetch(url, { signal }).catch(() => {
        throw new Error("The app is not answering. Start it again, and open the link that it prints.");
      });
      if (response.ok) return response.json();
      const isJson = response.headers.get("content-type") === "application/json";
      throw new Error(isJson ? (await response.json()).error : await response.text());
    }
    return {
      rows: (filter, start, signal) => ask(filter, { start, size: PAGE }, signal),
      counts: (filter, signal) => ask(filter, { counts: 1 }, signal),
    };
  }

  const served = byId("listing").dataset.rows;
  const source = served ? appSource(served) : fileSource(JSON.parse(byId("data").textContent));
  let filter, page, counted, pending, typing;

  function listed(row) {
    const line = (className, text) => Object.assign(element("span", className, text), { dir: "auto" });
    const facets = facetsOf(row);
    const differ = (field) => new Set(facets.map((each) => each[field][0])).size > 1;
    const marks = row.verdicts.map(([judge, criterion, outcomes, tone, facts], at) => {
      const names = [differ("criterion") && criterion, differ("judge") && judge].filter(Boolean);
      return element(
        "span", outcomes.length && !fits(filter, facets[at]) ? "mark passed-over" : "mark",
        element("span", "who", element("bdi", "", inert([...new Set(names)].join(" · ")))),
        outcomes.length ? element("span", `badge ${tone}`, inert(outcomes[0])) : "",
        element("span", "said muted", facts),
      );
    });
    const details = element("details", "row", element(
      "summary", "",
      element("span", "id muted", element("bdi", "", row.id)),
      element("span", "excerpts", line("excerpt", row.opening), row.ending && line("excerpt muted", row.ending)),
      element("span", "marks", ...marks),
    ));
    const open = () => details.append(Object.assign(element("div", "opened"), { innerHTML: row.html }));
    details.addEventListener("toggle", open, { once: true });
    return details;
  }

  // Without counts yet, a control still has to show what is chosen.
  function offer(field, choices) {
    const select = byId(field), chosen = filter[field], counts = new Map(choices);
    // A judge stays on offer when it has no such row, since that is worth seeing.
    const kept = ["outcome", "value"].includes(field) ? [] : [...select.options].map(({ value }) => value);
    for (const value of [chosen, ...kept]) if (value && !counts.has(value)) counts.set(value, choices ? 0 : null);
    const sorted = [...counts].sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
    const options = sorted.slice(0, 200).concat(sorted.slice(200).filter(([value]) => value === chosen)).map(
      ([value, count]) => new Option(`\u2068${inert(value)}\u2069${count === null ? "" : ` (${number(count)})`}`, value),
    );
    if (counts.size >= 200) options.push(Object.assign(new Option("Search for any other value"), { disabled: true }));
    select.replaceChildren(select.options[0], ...options);
    select.value = chosen;
  }

  async function show() {
    pending?.abort();
    const { signal } = (pending = new AbortController());
    const key = JSON.stringify(filter), start = (page - 1) * PAGE;
    byId("listing").ariaBusy = true;
    byId("value").hidden = !filter.column;
    byId("unread").hidden = true;
    try {
      const rows = await source.rows(filter, start, signal);
      if (signal.aborted) return;
      byId("list").replaceChildren(...rows.map(listed));
      if (counted?.key !== key) {
        byId("matches").textContent = "Counting…";
        const counts = await source.counts(filter, signal);
        if (signal.aborted) return;
        counted = { key, ...counts };
      }
      const pages = Math.max(1, Math.ceil(counted.total / PAGE));
      if (page > pages) return go(pages);
      for (const field of [...FACETS, "value"]) offer(field, counted.choices[field]);
      byId("matches").textContent = counted.total
        ? `${number(start + 1)} to ${number(start + rows.length)} of ${number(counted.total)}`
        : "No row matches";
      byId("pager").hidden = pages === 1;
      Object.assign(byId("page"), { value: page, max: pages });
      byId("pages").textContent = number(pages);
      byId("previous").disabled = page === 1;
      byId("next").disabled = page === pages;
    } catch (error) {
      if (signal.aborted) return;
      for (const id of ["list", "matches"]) byId(id).replaceChildren();
      Object.assign(byId("unread"), { textContent: error.message, hidden: false });
    }
    byId("listing").ariaBusy = false;
  }

  function go(wanted) {
    page = Math.max(1, Math.floor(wanted) || 1);
    const url = new URL(location);
    for (const [field, value] of Object.entries({ ...filter, page: page > 1 && page })) {
      if (value) url.searchParams.set(`row.${field}`, value);
      else url.searchParams.delete(`row.${field}`);
    }
    // A notebook's frame has no address to keep it in.
    if (/^(https?|file):$/.test(url.protocol)) history.replaceState(null, "", url);
    return show();
  }

  function restore() {
    const query = new URLSearchParams(location.search);
    const wanted = Object.fromEntries(FIELDS.map((field) => [field, query.get(`row.${field}`) ?? ""]));
    const wantedPage = Math.max(1, Math.floor(query.get("row.page")) || 1);
    if (wantedPage === page && JSON.stringify(wanted) === JSON.stringify(filter)) return;
    [filter, page] = [wanted, wantedPage];
    for (const field of [...FACETS, "value"]) offer(field);
    for (const field of FACETS) if (filter[field]) byId(field).hidden = false;
    for (const field of ["column", "search"]) byId(field).value = filter[field];
    show();
  }

  for (const field of FIELDS) {
    byId(field).addEventListener("input", () => {
      filter = { ...filter, [field]: byId(field).value, ...(field === "column" && { value: "" }) };
      if (field === "column") offer("value");
      clearTimeout(typing);
      pending.abort();
      byId("listing").ariaBusy = true;
      // Each search of the web app reads the whole run, so it waits for a pause in the typing.
      if (served && field === "search") typing = setTimeout(go, 300, 1);
      else go(1);
    });
  }
  const turn = (wanted) => {
    byId("listing").scrollIntoView();
    go(wanted);
  };
  byId("previous").addEventListener("click", () => turn(page - 1));
  byId("next").addEventListener("click", () => turn(page + 1));
  byId("page").addEventListener("change", () => turn(byId("page").value));
  addEventListener("popstate", restore);
  restore();
})();
