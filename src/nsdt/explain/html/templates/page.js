const table = document.getElementById("rule-table");
if (table) {
  const rows = [...table.tBodies[0].rows];
  const headers = [...table.tHead.rows[0].cells];
  const search = document.getElementById("search");
  const tidy = (text) => text.normalize("NFKC").toLowerCase().replaceAll("−", "-").replace(/\s+/g, " ").trim();
  const features = JSON.parse(table.dataset.features).map((levels) => levels.map(tidy));
  const texts = rows.map((row) => tidy(row.textContent));
  const sections = [...document.querySelectorAll("section:not(#rules)")].map((section) => ({
    text: tidy(section.textContent),
    link: Object.assign(document.createElement("a"), {
      href: `#${section.id}`,
      textContent: section.querySelector("h2").textContent,
    }),
  }));
  const conditions = rows.map((row) => [...row.querySelectorAll(".condition")]);

  // A rule's charts are built when it is first opened, so that a large model loads at once.
  for (const details of table.querySelectorAll("details")) {
    const draw = () => details.append(details.querySelector("template").content);
    if (details.open) draw();
    else details.addEventListener("toggle", draw, { once: true });
  }

  const isLevel = (term) => features.some((levels) => levels.includes(term));

  // A whole level matches only as a whole word, so that "male" does not find "female".
  const matcher = (term) => {
    const escaped = term.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
    const pattern = isLevel(term) ? `(?<![\\p{L}\\p{N}])${escaped}(?![\\p{L}\\p{N}])` : escaped;
    const regex = new RegExp(pattern, "u");
    return (text) => regex.test(text) || regex.test(text.replaceAll(",", ""));
  };

  // A rule matches by its text, or by a level that it covers without listing it.
  const rowsWith = (term) => {
    const matches = matcher(term);
    const masks = features.map((levels) =>
      levels.reduce((mask, level, code) => (matches(level) ? mask | (1n << BigInt(code)) : mask), 0n),
    );
    const covers = ({ dataset: { feature, levels } }) => levels && BigInt(`0x${levels}`) & masks[feature];
    return rows.map((_, i) => matches(texts[i]) || conditions[i].some(covers));
  };

  // The query is a rule's number, or else a phrase, or else words in any order.
  const matchingRows = (query) => {
    const number = query.match(/^(?:rule |#)(\d+)$/)?.[1];
    if (rows[number - 1]) return rows.map((_, i) => i + 1 == number);
    const byPhrase = rowsWith(query);
    if (byPhrase.includes(true)) return byPhrase;
    const byWord = query.split(" ").map(rowsWith);
    return rows.map((_, i) => byWord.every((found) => found[i]));
  };

  const filter = () => {
    const query = tidy(search.value);
    const found = query ? matchingRows(query) : rows.map(() => true);
    rows.forEach((row, i) => (row.hidden = !found[i]));
    document.getElementById("n-shown").value = `${found.filter(Boolean).length} of ${rows.length} shown`;
    const links = sections.filter(({ text }) => query && matcher(query)(text)).map(({ link }) => link);
    document.getElementById("elsewhere").replaceChildren(...(links.length ? ["Also in", ...links] : []));
  };
  search.addEventListener("input", filter);
  filter();

  headers.forEach((header, place) =>
    header.addEventListener("click", () => {
      const descending = header.ariaSort ? header.ariaSort === "ascending" : place > 0;
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.ariaSort = descending ? "descending" : "ascending";
      const key = (row) => (descending ? -1 : 1) * row.cells[place].dataset.value;
      table.tBodies[0].append(...[...rows].sort((a, b) => key(a) - key(b)));
      table.parentElement.scrollTop = 0;
    }),
  );

  for (const link of document.querySelectorAll('a[href^="#rule-"]')) {
    link.addEventListener("click", () => {
      search.value = "";
      filter();
      document.querySelector(`${link.hash} details`).open = true;
    });
  }
}

document.getElementById("class-picker")?.addEventListener("change", ({ target: { value } }) => {
  for (const series of document.querySelectorAll("#effects .curves [data-class]")) {
    series.classList.toggle("unpicked", value !== "" && series.dataset.class !== value);
  }
});

// Folded parts open for printing, except each rule's charts.
addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details:not([open]):not(#rule-table *)");
  closed.forEach((details) => (details.open = true));
  const restore = () => closed.forEach((details) => (details.open = false));
  addEventListener("afterprint", restore, { once: true });
});
