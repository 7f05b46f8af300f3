"use strict";
const list = document.getElementById("list");
const search = document.getElementById("search");
const rows = [...list.tBodies[0].rows];
const headers = [...list.tHead.rows[0].cells];
const collator = new Intl.Collator("en", { numeric: true });

function filterRows() {
  const terms = search.value.toLowerCase().split(/\s+/);
  for (const row of rows) {
    const text = [...row.querySelectorAll(".t")].map((cell) => cell.textContent).join(" ").toLowerCase();
    row.hidden = !terms.every((term) => text.includes(term));
  }
  document.getElementById("match-count").value = `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
}

function sortRows(header) {
  const isNumber = header.className === "n";
  const previousOrder = header.getAttribute("aria-sort");
  const isAscending = previousOrder ? previousOrder === "descending" : !isNumber;
  for (const other of headers) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", isAscending ? "ascending" : "descending");
  const parseNumber = (text) => parseFloat(text.replaceAll(",", ""));
  const compare = isNumber ? (a, b) => parseNumber(a) - parseNumber(b) : collator.compare;
  const keyed = rows.map((row) => [row.cells[header.cellIndex].textContent, row]);
  // Empty cells sort last in both directions.
  keyed.sort(([a], [b]) => (a && b ? (isAscending ? compare(a, b) : compare(b, a)) : !a - !b));
  for (const [, row] of keyed) list.tBodies[0].append(row);
}

search.addEventListener("input", filterRows);
for (const header of headers) header.addEventListener("click", () => sortRows(header));
filterRows();
