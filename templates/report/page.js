"use strict";
const all = (selector) => [...document.querySelectorAll(selector)];
const on = (selector, name, act) => all(selector).forEach((item) => item.addEventListener(name, (event) => act(item, event)));

{% include "report/filter.js" %}

// Nodes stand in depth-first order, so a branch is the run of deeper nodes after its own.
const depthOf = (node) => Number(node.style.getPropertyValue("--depth"));
function showOpenBranches() {
  let foldedAt = Infinity;
  for (const node of all(".node")) {
    node.hidden = depthOf(node) > foldedAt;
    if (!node.hidden) foldedAt = node.querySelector('[aria-expanded="false"]') ? depthOf(node) : Infinity;
  }
}

const openAtFirst = new Map(all(".fold").map((fold) => [fold, fold.getAttribute("aria-expanded")]));
function setFolds(folds, isOpen) {
  folds.forEach((fold) => fold.setAttribute("aria-expanded", isOpen(fold)));
  showOpenBranches();
}
on(".box:has(.fold)", "click", (box) =>
  setFolds([box.querySelector(".fold")], (fold) => fold.getAttribute("aria-expanded") === "false"),
);
on("#unfold", "click", () => setFolds(all(".fold"), () => true));
on("#refold", "click", () => setFolds(all(".fold"), (fold) => openAtFirst.get(fold)));

function unfoldTo(node) {
  const folds = [];
  for (let above = node, depth = depthOf(node); above; above = above.previousElementSibling) {
    if (depthOf(above) < depth) {
      depth = depthOf(above);
      folds.push(...above.querySelectorAll(".fold"));
    }
  }
  setFolds(folds, () => true);
}

// A diagram is wider than a phone or a sheet of paper, so those get the outline.
const phone = matchMedia("screen and (max-width: 600px)");
let wantsDiagram = all(".diagram").length > 0;
let isPrinting = false;
function layOut() {
  const isDiagram = wantsDiagram && !phone.matches && !isPrinting;
  all(".tree").forEach((tree) => (tree.className = `tree ${isDiagram ? "diagram" : "outline"}`));
}
on("#layout", "click", (button) => {
  wantsDiagram = !wantsDiagram;
  button.textContent = wantsDiagram ? "Show as outline" : "Show as diagram";
  layOut();
});
phone.addEventListener("change", layOut);
layOut();

const ROWS_AT_ONCE = 400; // laying out thousands makes each sort and keystroke slow
const inOrder = all("#rules tbody tr");
const [filter, onlyDrifted, more] = ["filter", "only-drifted", "more"].map((id) => document.getElementById(id));
let rules = inOrder;
let mostShown = ROWS_AT_ONCE;

function showRules(most = ROWS_AT_ONCE) {
  if (!rules.length) return;
  mostShown = most;
  const query = filter.value.trim();
  const found = rules.filter(filterFor(query)).filter((row) => !onlyDrifted?.checked || row.matches(".drifted"));
  const shown = new Set(isPrinting ? found : found.slice(0, most));
  rules.forEach((row) => (row.hidden = !shown.has(row)));
  const total = Number(filter.dataset.total);
  const count = (number) => number.toLocaleString("en");
  const narrowed = [query && `match “${query}”`, onlyDrifted?.checked && "have drifted"].filter(Boolean).join(" and ");
  const searched = rules.length < total ? `the ${count(rules.length)} listed rules, of ${count(total)},` : `${count(total)} rules`;
  const status = narrowed ? `${count(found.length)} of ${searched} ${narrowed}` : rules.length < total ? `${count(rules.length)} of ${count(total)} rules` : "";
  all("#count, .status td").forEach((line) => (line.textContent = status));
  more.hidden = shown.size === found.length;
  more.textContent = `The first ${count(shown.size)} are shown. Show all ${count(found.length)}`;
}
on("#filter, #only-drifted", "input", () => showRules());
on("#more", "click", () => showRules(Infinity));
on("#show-drifted", "click", () => {
  [filter.value, onlyDrifted.checked] = ["", true];
  showRules();
});
showRules();

function sortBy(title) {
  const earlier = title.getAttribute("aria-sort");
  const down = earlier ? earlier === "ascending" : title.cellIndex > 2;
  all("[aria-sort]").forEach((other) => other.removeAttribute("aria-sort"));
  title.setAttribute("aria-sort", down ? "descending" : "ascending");
  const collator = new Intl.Collator(undefined, { numeric: true });
  const keyed = inOrder.map((row) => {
    const cell = row.cells[title.cellIndex];
    return { row, value: cell.dataset.value, text: cell.textContent };
  });
  keyed.sort((a, b) => {
    if (a.value === "" || b.value === "") return (a.value === "") - (b.value === ""); // unknown figures go last
    return (down ? -1 : 1) * (a.value === undefined ? collator.compare(a.text, b.text) : a.value - b.value);
  });
  rules = keyed.map((item) => item.row);
  showRules();
  rules[0].parentNode.replaceChildren(...rules);
}
on("#rules .titles th", "click", sortBy);
on("#rules .titles th", "keydown", (title, event) => {
  if (event.key !== "Enter" && event.key !== " ") return;
  event.preventDefault();
  sortBy(title);
});

// A link must arrive even where its rule is filtered out or its node is folded away.
function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (!target?.hidden) return;
  if (target.matches(".node")) unfoldTo(target);
  else if (rules.includes(target)) {
    showRules(Infinity);
    if (target.hidden) {
      filter.value = "";
      if (onlyDrifted) onlyDrifted.checked = false;
    }
    showRules(Math.max(ROWS_AT_ONCE, rules.indexOf(target) + 1));
  }
  target.scrollIntoView();
}
document.addEventListener("click", (event) => reveal(event.target.closest("a")?.hash ?? ""));
addEventListener("hashchange", () => reveal(location.hash));
reveal(location.hash);

for (const name of ["beforeprint", "afterprint"]) {
  addEventListener(name, () => {
    isPrinting = name === "beforeprint";
    layOut();
    showRules(mostShown);
  });
}

on("#copy", "click", async (button) => {
  const code = document.querySelector("#sql pre");
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(code); // the browser withholds the clipboard
    button.textContent = "Selected: press Ctrl+C";
  }
});
