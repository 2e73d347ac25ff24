"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const results = all(".result");
const nav = document.querySelector("nav");
const search = nav.querySelector("[type=search]");
const foldButton = nav.querySelector("button");

// The string in <noscript> is this page's own markup, with every value escaped already.
function build(result) {
  const dormant = result.querySelector("noscript");
  if (dormant) dormant.outerHTML = `<div>${dormant.textContent}</div>`;
}

function unfold(result) {
  build(result);
  result.open = true;
}

const ENTITIES = { "&lt;": "<", "&gt;": ">", "&amp;": "&", "&#34;": '"', "&#39;": "'" };
const texts = new Map();

function textOf(result) {
  if (!texts.has(result)) {
    const markup = result.innerHTML.replace(/<\/(dt|dd)>/g, " ").replace(/<[^>]*>/g, "");
    texts.set(result, markup.replace(/&[#\w]+;/g, (name) => ENTITIES[name] ?? " ").toLowerCase());
  }
  return texts.get(result);
}

function filter() {
  const outcome = nav.querySelector(":checked").value;
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const result of results) {
    const fits = outcome === "all" || outcome === result.dataset.outcome;
    result.hidden = !(fits && words.every((word) => textOf(result).includes(word)));
  }
  const isShown = (position) => !document.getElementById(`r${position}`).hidden;
  for (const row of all("tbody tr")) {
    for (const cell of all("a", row)) {
      cell.classList.toggle("dimmed", !cell.dataset.results.split(" ").some(isShown));
    }
    row.hidden = !row.querySelector("a:not(.dimmed)");
  }
  for (const section of all("section")) {
    section.hidden = !section.querySelector(".result:not([hidden]), tbody tr:not([hidden])");
  }
  document.getElementById("nothing").hidden = results.some((result) => !result.hidden);
}

function reveal(hash) {
  const result = results.find((candidate) => `#${candidate.id}` === hash);
  if (!result) return;
  if (result.hidden) {
    search.value = "";
    nav.querySelector("[value=all]").checked = true;
    filter();
  }
  unfold(result);
  result.scrollIntoView();
}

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
nav.addEventListener("input", filter);
document.addEventListener("toggle", ({ target }) => target.open && build(target), true);
document.addEventListener("click", ({ target }) => reveal(target.closest("a")?.hash));
addEventListener("hashchange", () => reveal(location.hash));
addEventListener("beforeprint", () => all("[data-outcome=failed], [data-outcome=error]").forEach(unfold));

all(".result[open]").forEach(build);
nav.hidden = false;
reveal(location.hash);
