// Only one page of the table is ever in the document, so that it stays quick with any number of nodes.
const data = JSON.parse(document.getElementById("table").textContent);
const failing = new Set(data.failing);
const rows = data.rows.map((line, node) => ({ cells: line.split("\t"), node, isFailing: failing.has(node) }));
const [search, onlyFailing, previous, next, shown] =
  ["search", "only-failing", "previous", "next", "shown"].map((id) => document.getElementById(id));
const headings = [...document.querySelectorAll("#statistics th")];
let first = 0;

function rowElement(row) {
  const element = document.createElement("tr");
  element.classList.toggle("failing", row.isFailing);
  for (const cell of row.cells) element.insertCell().textContent = cell;
  return element;
}

function show(from) {
  const wanted = search.value.replace(/\s/g, "").toLowerCase();
  const matches = (row) =>
    row.cells[0].replace(/\s/g, "").toLowerCase().includes(wanted) && (row.isFailing || !onlyFailing?.checked);
  const found = rows.filter(matches);
  const page = found.slice(from, from + data.pageRows);
  first = from;
  document.querySelector("#statistics tbody").replaceChildren(...page.map(rowElement));
  previous.disabled = from === 0;
  next.disabled = from + page.length >= found.length;
  shown.textContent = page.length ? `${from + 1} to ${from + page.length} of ${found.length}` : "no such node";
}

function sortBy(heading, column) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  const key = (row) => (column ? Number(row.cells[column].replace("inf", "Infinity")) : row.node);
  rows.sort((a, b) => isNaN(key(a)) - isNaN(key(b)) || sign * (key(a) - key(b)) || a.node - b.node);
  for (const other of headings) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  show(0);
}

search.oninput = () => show(0);
onlyFailing?.addEventListener("change", () => show(0));
previous.onclick = () => show(first - data.pageRows);
next.onclick = () => show(first + data.pageRows);
headings.forEach((heading, column) => (heading.onclick = () => sortBy(heading, column)));
document.getElementById("controls").hidden = rows.length <= 10;
show(0);
