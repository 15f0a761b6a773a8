const table = document.getElementById("rule-table");
if (table) {
  const rows = [...table.tBodies[0].rows];
  const headers = [...table.tHead.rows[0].cells];
  const search = document.getElementById("search");
  const texts = rows.map((row) =>
    [...row.querySelectorAll(".condition")].map((c) => c.textContent.toLowerCase()).join(" "),
  );

  // A rule's charts are built when it is first opened, so that a large model loads at once.
  for (const details of table.querySelectorAll("details")) {
    const draw = () => details.append(details.querySelector("template").content);
    if (details.open) draw();
    else details.addEventListener("toggle", draw, { once: true });
  }

  const filter = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    rows.forEach((row, i) => (row.hidden = !words.every((word) => texts[i].includes(word))));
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
