// An array as a table or a heat map. Names go in as text, never as markup.

function element(tag, className = "", ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function formatted(x) {
  if (typeof x === "string") return x; // NaN or an infinity
  const rounded = Number(x.toPrecision(4));
  return rounded && Math.abs(rounded) < 1e-4 ? rounded.toExponential() : String(rounded);
}

// Blue below zero and orange above, stronger with size.
function shade(x, largest) {
  if (typeof x === "string") return "black";
  return `rgb(${x < 0 ? "0 114 178" : "213 94 0"} / ${Math.abs(x) / (largest || 1)})`;
}

function indexOf(array, row, column) {
  const index = array.shape.length > 1 ? [...array.places[row], column] : array.places[row];
  return index.length ? `[${index.join(", ")}]` : "";
}

// The finite entry of greatest size, if there is one.
function largestEntry(rows) {
  const entries = rows.flatMap((xs, row) => xs.map((x, column) => ({ x, row, column })));
  const finite = entries.filter(({ x }) => typeof x === "number");
  return finite.sort((a, b) => Math.abs(b.x) - Math.abs(a.x))[0];
}

function tableOf(array, { heat, asked }) {
  const largest = Math.abs(largestEntry(array.rows)?.x ?? 0);
  const isLong = array.rows.length > 6;
  const table = element("table", heat ? `heat ${isLong ? "" : "small"}` : "");
  array.rows.forEach((xs, row) => {
    const line = table.insertRow();
    if (!heat && (isLong || array.shape.length > 2)) {
      line.append(element("th", "", array.places[row].join(", ")));
    }
    xs.forEach((x, column) => {
      const cell = line.insertCell();
      cell.title = `${indexOf(array, row, column)} ${x}`.trim();
      cell.dataset.value = x;
      cell.classList.toggle("asked", asked?.row === row && asked.column === column);
      if (heat) cell.style.background = shade(x, largest);
      else cell.textContent = formatted(x);
    });
  });
  return table;
}

// With no array, the figure shows that it is not known yet.
function figureOf(role, name, about, array, options = {}) {
  const caption = element("figcaption", "", name, element("small", "", about));
  if (!array) return element("figure", role, caption, element("div", "unknown", "?"));
  const figure = element("figure", role, caption, element("div", "scroll", tableOf(array, options)));
  const remark = (text) => figure.append(element("small", "", text));
  if (!array.isWhole) remark(`the first entries of (${array.shape.join(", ")})`);
  if (options.heat || !array.isWhole) remark(array.summary);
  if (options.heat) remark("blue is below 0, orange above");
  return figure;
}
