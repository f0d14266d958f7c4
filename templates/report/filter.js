// Whether a rule suits what was typed: "#12" is an id, "age <= 28" is one test, and any other word starts a word.
const OPERATORS = { "<": "<", "<=": "<=", ">": ">", ">=": ">=", "=": "=", "!=": "!=", "==": "=", "<>": "!=", "≤": "<=", "≥": ">=", "≠": "!=" };
const isOperator = (token) => Object.hasOwn(OPERATORS, token);
const isNumber = (token) => /^-?\d+(\.\d+)?$/.test(token);

function tokensOf(text) {
  const found = text.toLowerCase().match(/[<>=!]=|<>|[<>=≤≥≠]|[^\s"'(),<>=≤≥≠!]+/g) ?? [];
  return found.map((token) => (isOperator(token) ? OPERATORS[token] : token.replace(/^(-?\d+)\.0+$/, "$1")));
}

// A range or a set is also the simple tests that it is made of.
function spellingsOf(test) {
  const range = test.match(/^(\S+) <(=?) (.+) <=? \S+$/);
  if (range) return [test, `${range[3]} >${range[2]} ${range[1]}`];
  const set = test.match(/^(.+?) (NOT )?IN \((.*)\)$/);
  const values = set?.[3].match(/"(?:\\.|[^"\\])*"|[^\s,]+/g) ?? [];
  return [test, ...values.map((value) => `${set[1]} ${set[2] ? "!=" : "="} ${value}`)];
}

const searchTexts = new Map();
function searchText(row) {
  if (!searchTexts.has(row)) {
    const tests = [...row.querySelectorAll(".test")].flatMap((test) => spellingsOf(test.firstChild.data));
    const others = [...row.querySelectorAll(".name, .reason")].map((part) => part.textContent);
    const answer = `${row.closest("section").dataset.target} = ${row.querySelector(".answer").textContent}`;
    searchTexts.set(row, [...tests, ...others, answer].map((text) => ` ${tokensOf(text).join(" ")} `).join("|"));
  }
  return searchTexts.get(row);
}

function filterFor(query) {
  const tokens = tokensOf(query.replace(/#\s+/g, "#"));
  const ids = tokens.filter((token) => /^#\d+$/.test(token)).map((token) => `rule-${token.slice(1)}`);
  const checks = ids.length ? [(row) => ids.includes(row.id)] : [];
  tokens.forEach((token, at) => {
    const [before, after] = [tokens[at - 1], tokens[at + 1]];
    if (isOperator(token)) {
      const test = ` ${[before, token, after].filter(Boolean).join(" ")} `;
      checks.push((row) => searchText(row).includes(test));
    } else if (isOperator(before) || isOperator(after) || /^(#\d*|and|if|then)$/.test(token)) {
      return;
    } else if (isNumber(token)) {
      checks.push((row) => row.id === `rule-${token}` || searchText(row).includes(` ${token} `));
    } else {
      const start = new RegExp(`(?<![a-z0-9])${token.replace(/[$*+.?[\\\]^{|}]/g, "\\$&")}`);
      checks.push((row) => start.test(searchText(row)));
    }
  });
  return (row) => checks.every((check) => check(row));
}
