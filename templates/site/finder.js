// The search. Its index is a script, since a page that is opened from disk may not fetch a file.
const MOST_SHOWN = 40;
const search = document.getElementById("search");
const box = search.querySelector("input");
const found = document.getElementById("found");
let index = null;

function indexPages(pages) {
  index = pages.map(([address, ...fields]) => ({ address, fields, lowered: fields.map((one) => one.toLowerCase()) }));
  answer();
}

// A word counts most as a whole name, then in the title or a name, and least in the text.
function scoreOf({ lowered: [title, names, text] }, words) {
  let score = title.includes(words.join(" ")) ? 4 : text.includes(words.join(" ")) ? 1 : 0;
  for (const word of words) {
    if (names.includes(word) && names.split(" ").some((name) => `/${name}`.endsWith(`/${word}`))) score += 20;
    else if (title.includes(word)) score += 6;
    else if (names.includes(word)) score += 4;
    else if (text.includes(word)) score += 1;
    else return 0;
  }
  return score;
}

function highlighted(tag, text, words) {
  const pattern = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|");
  const pieces = text.split(new RegExp(`(${pattern})`, "i"));
  return element(tag, {}, ...pieces.map((piece, n) => (n % 2 ? element("mark", {}, piece) : piece)));
}

function excerpt(text, lowered, words) {
  const at = [words.join(" "), ...words].map((word) => lowered.indexOf(word)).find((place) => place >= 0);
  const start = at > 50 ? text.indexOf(" ", at - 50) + 1 : 0;
  const from = start > at ? at : start;
  return (from ? "\u2026" : "") + text.slice(from, from + 150) + (text.length > from + 150 ? "\u2026" : "");
}

function hit({ address, fields: [title, names, text], lowered }, words) {
  const parts = { b: title, code: names, small: excerpt(text, lowered[2], words) };
  const lines = Object.entries(parts).map(([tag, part]) => highlighted(tag, part, words));
  return element("li", {}, element("a", { href: root + address }, ...lines));
}

function answer() {
  const words = box.value.toLowerCase().split(/\s+/).filter(Boolean);
  found.hidden = !words.length || !index;
  if (found.hidden) return;
  const scored = index.map((entry) => [scoreOf(entry, words), entry]).filter(([score]) => score);
  const best = scored.sort(([one], [other]) => other - one).slice(0, MOST_SHOWN);
  const count = scored.length === 1 ? "1 page" : `${scored.length || "No"} pages`;
  found.firstChild.textContent = count + (scored.length > MOST_SHOWN ? `, the best ${MOST_SHOWN} shown` : "");
  found.lastChild.replaceChildren(...best.map(([, entry]) => hit(entry, words)));
  found.scrollTop = 0;
}

box.addEventListener("focus", () => document.head.append(element("script", { src: `${root}search.js` })), { once: true });
box.addEventListener("focus", answer);
box.addEventListener("input", answer);
search.addEventListener("submit", (event) => {
  event.preventDefault();
  if (!found.hidden) found.querySelector("a")?.click();
});
search.addEventListener("keydown", (event) => {
  const stops = [box, ...all("a", found)];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) stops[stops.indexOf(event.target) + step]?.focus();
  else if (event.key !== "Escape") return;
  else {
    box.focus();
    found.hidden = true;
  }
  event.preventDefault();
});
for (const kind of ["click", "focusin"]) {
  document.addEventListener(kind, ({ target }) => (found.hidden ||= !search.contains(target)));
}
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === box || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  box.focus();
  box.select();
});
search.hidden = false;
