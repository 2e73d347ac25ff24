// The filter of a page of results. Its state is in the address, so Back and a link restore it.
const form = document.getElementById("filter");
const results = all(".result[data-state]");
const targets = new Set(results.map((result) => result.dataset.target.toLowerCase()));
const foldButton = form.querySelector("button");

const ENTITIES = { "&lt;": "<", "&gt;": ">", "&amp;": "&", "&#34;": '"', "&quot;": '"', "&#39;": "'" };
const contents = new Map();

function textOf(markup) {
  const text = markup.replace(/<\/(dt|dd|h3)>/g, " ").replace(/<[^>]*>/g, "");
  return text.replace(/&[#\w]+;/g, (name) => ENTITIES[name] ?? " ").toLowerCase();
}

function contentOf(result) {
  if (!contents.has(result)) {
    const markup = result.innerHTML;
    const data = markup.match(/<dd class="bytes hex[^]*?<\/dd>|<samp>[^]*?<\/samp>/g) ?? [];
    contents.set(result, { text: textOf(markup), data: data.map((one) => ` ${textOf(one)} `).join("|") });
  }
  return contents.get(result);
}

// A target's whole name means that target alone. Hex finds its bytes however they are spaced.
function testFor(word) {
  if (word.includes("/") && targets.has(word)) {
    return (result) => result.dataset.target.toLowerCase() === word;
  }
  const digits = word.match(/^(?:0x)?((?:[0-9a-f]{2})+)$/)?.[1];
  const spellings = digits ? [` ${digits} `, ` ${digits.match(/../g).join(" ")} `] : [];
  return (result) => {
    const { text, data } = contentOf(result);
    return text.includes(word) || spellings.some((bytes) => data.includes(bytes));
  };
}

function chosen() {
  return Object.fromEntries([...new FormData(form)].filter(([, value]) => value.trim()));
}

function filter() {
  const { state, target, text = "" } = chosen();
  const tests = text.toLowerCase().split(/\s+/).filter(Boolean).map(testFor);
  const counts = { "": 0 };
  for (const result of results) {
    const found = (!target || target === result.dataset.target) && tests.every((test) => test(result));
    result.hidden = !found || Boolean(state && state !== result.dataset.state);
    for (const key of found ? ["", result.dataset.state] : []) counts[key] = (counts[key] ?? 0) + 1;
  }
  for (const chip of all(".chip", form)) chip.lastChild.textContent = counts[chip.firstChild.value] ?? 0;
  filterGrid();
  for (const section of all("main section")) {
    section.hidden = !section.querySelector(".result:not([hidden]), tbody tr:not([hidden], .group)");
  }
  const terms = [state?.replace("_", " "), target, text && `"${text.trim()}"`].filter(Boolean);
  const notice = document.getElementById("filtered");
  notice.hidden = !terms.length;
  notice.textContent = `Filtered by ${terms.join(", ")}: ${counts[state ?? ""] ?? 0} of ${results.length} shown.`;
}

function filterGrid() {
  const shown = (link) => !resultAt(link.getAttribute("href")).hidden;
  for (const row of all(".grid tbody tr:not(.group)")) {
    for (const pip of all(".pips a", row)) pip.classList.toggle("dimmed", !shown(pip));
    for (const badge of all("td > a", row)) {
      badge.classList.toggle("dimmed", !all("a", badge.parentElement).some(shown));
    }
    row.hidden = !row.querySelector("td > a:not(.dimmed)");
  }
  for (const heading of all(".grid .group")) {
    heading.hidden = !heading.parentElement.querySelector("tr:not([hidden], .group)");
  }
}

function followAddress() {
  const query = new URLSearchParams(location.search);
  form.reset();
  for (const [name, value] of query) if (form.elements[name]) form.elements[name].value = value;
  filter();
}

form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", () => {
  filter();
  const query = String(new URLSearchParams(chosen()));
  const hash = resultAt(location.hash)?.hidden ? "" : location.hash;
  setAddress(location.pathname + (query && `?${query}`) + hash);
});
foldButton.addEventListener("click", () => {
  const unfolding = foldButton.textContent === "Unfold all";
  for (const result of results) {
    if (!unfolding) result.open = false;
    else if (!result.hidden) {
      unfold(result);
      all("details", result).forEach((section) => (section.open = true));
    }
  }
  foldButton.textContent = unfolding ? "Fold all" : "Unfold all";
});
// A link to a result that is filtered out lifts the filter.
document.addEventListener("click", (event) => {
  const result = resultAt(event.target.closest("a[href^='#']")?.hash ?? "");
  if (!result?.hidden) return;
  event.preventDefault();
  setAddress(`${location.pathname}#${result.id}`, "pushState");
  form.reset();
  filter();
  reveal(result);
});
addEventListener("popstate", followAddress);

form.hidden = false;
keepClearOf(form);
if (location.search) followAddress();
