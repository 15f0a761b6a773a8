const table = document.getElementById("rule-table");
if (table) {
  const rows = [...table.tBodies[0].rows];
  const headers = [...table.tHead.rows[0].cells];
  const search = document.getElementById("search");
  const tidy = (text) => text.normalize("NFKC").toLowerCase().replace(/\s+/g, " ").trim();
  const features = JSON.parse(table.dataset.features).map(([name, levels]) => ({
    name: tidy(name),
    levels: levels.map(tidy),
  }));
  const conditions = rows.map((row) => [...row.querySelectorAll(".condition")]);

  // A rule's charts are built when it is first opened, so that a large model loads at once.
  for (const details of table.querySelectorAll("details")) {
    const draw = () => details.append(details.querySelector("template").content);
    if (details.open) draw();
    else details.addEventListener("toggle", draw, { once: true });
  }

  const isLevel = (term) => features.some(({ levels }) => levels.includes(term));

  // A whole level matches only itself, so that "male" does not find "female".
  const testFor = (term) => {
    const isWhole = isLevel(term);
    const fits = (level) => (isWhole ? level === term : ` ${level}`.includes(` ${term}`));
    const masks = features.map(({ levels }) =>
      levels.reduce((mask, level, code) => (fits(level) ? mask | (1n << BigInt(code)) : mask), 0n),
    );
    return ({ dataset: { feature, levels }, textContent }) => {
      if (levels && BigInt(`0x${levels}`) & masks[feature]) return true;
      if (isWhole) return features[feature]?.name === term;
      const text = levels ? features[feature].name : tidy(textContent);
      return text.includes(term) || text.replaceAll(",", "").includes(term);
    };
  };

  const filter = () => {
    const query = tidy(search.value);
    const isName = features.some(({ name }) => name === query);
    const terms = isLevel(query) || isName ? [query] : query.split(" ").filter(Boolean);
    const tests = terms.map(testFor);
    rows.forEach((row, i) => (row.hidden = !tests.every((test) => conditions[i].some(test))));
    const shown = rows.filter((row) => !row.hidden).length;
    document.getElementById("n-shown").value = `${shown} of ${rows.length} shown`;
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

  for (const link of document.querySelectorAll("#decision a")) {
    link.addEventListener("click", () => {
      search.value = "";
      filter();
      document.querySelector(`${link.hash} details`).open = true;
    });
  }
}

// Paper cannot be clicked, so what is folded away opens for printing. A rule's text is whole as it is.
addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details:not([open]):not(#rule-table *)");
  closed.forEach((details) => (details.open = true));
  const restore = () => closed.forEach((details) => (details.open = false));
  addEventListener("afterprint", restore, { once: true });
});
