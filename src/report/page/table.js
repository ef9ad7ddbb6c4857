// Sorts, filters and pages the table. Cells are only ever set as text.
const { columns, rows, headingOf, start } = JSON.parse(document.getElementById("data").textContent);
const element = (id) => document.getElementById(id);
const PAGE = 200;
const status = columns.indexOf(headingOf.status);
const isNumeric = columns.map((_, column) => rows.every((row) => isFinite(row[column])));
// A column that says the same in every row is folded away, and said once.
const isFolded = columns.map(
  (name, column) => name !== headingOf.status && name !== headingOf.time && rows.every((row) => row[column] === rows[0][column]),
);
let shown = rows;
let page = 0;

function draw() {
  const body = document.createElement("tbody");
  for (const row of shown.slice(page * PAGE, (page + 1) * PAGE)) {
    const line = body.insertRow();
    if (row[status] !== "ok") line.className = "problem";
    row.forEach((cell, column) => Object.assign(line.insertCell(), { textContent: cell, title: cell, hidden: isFolded[column] }));
  }
  element("rows").tBodies[0].replaceWith(body);
  const last = Math.min(shown.length, (page + 1) * PAGE);
  element("count").textContent = `${Math.min(last, page * PAGE + 1)} to ${last} of ${shown.length}`;
  element("previous").disabled = page === 0;
  element("next").disabled = last === shown.length;
}

// `column=value` asks for that cell; any other word may stand anywhere in the row.
function matcher(word) {
  const split = word.indexOf("=");
  const column = split > 0 ? columns.indexOf(word.slice(0, split)) : -1;
  if (column >= 0) return (row) => row[column] === word.slice(split + 1);
  const lowered = word.toLowerCase();
  return (row) => row.some((cell) => cell.toLowerCase().includes(lowered));
}

function filter() {
  const tests = element("filter").value.split(/\s+/).filter(Boolean).map(matcher);
  if (element("problems").checked) tests.push((row) => row[status] !== "ok");
  shown = rows.filter((row) => tests.every((test) => test(row)));
  page = 0;
  draw();
  explore(shown);
}

function sort(heading, column) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const key = isNumeric[column] ? Number : String;
  rows.sort((first, second) => {
    if (first[column] === "" || second[column] === "") return (first[column] === "") - (second[column] === "");
    const [a, b] = [key(first[column]), key(second[column])];
    return sign * ((a > b) - (a < b));
  });
  filter();
}

const headings = element("rows").tHead.insertRow();
columns.forEach((name, column) => {
  const heading = headings.appendChild(document.createElement("th"));
  heading.textContent = name;
  heading.hidden = isFolded[column];
  heading.onclick = () => sort(heading, column);
  if (isFolded[column]) {
    const line = element("constants").insertRow();
    for (const cell of [name, rows[0][column]]) Object.assign(line.insertCell(), { textContent: cell, title: cell });
  }
});
element("folded").textContent = `${isFolded.filter(Boolean).length} columns are the same in every row`;
element("filter").oninput = element("problems").onchange = filter;
element("previous").onclick = () => { page -= 1; draw(); };
element("next").onclick = () => { page += 1; draw(); };
