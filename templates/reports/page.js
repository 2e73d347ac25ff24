// What every page shares: unfolding results, their addresses, and the keys of a grid.
"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// The string in <noscript> is this page's own markup, with every value escaped already.
function build(result) {
  const dormant = result.querySelector(":scope > noscript");
  if (dormant) dormant.outerHTML = `<div class="story">${dormant.textContent}</div>`;
}

function unfold(result) {
  build(result);
  result.open = true;
}

// A long reply opens on what was wrong in it, and a transcript on its end.
function scrollToEvidence(within) {
  for (const mark of all(".bytes mark.unmet", within).reverse()) {
    const box = mark.parentElement;
    box.scrollTop = mark.offsetTop - box.clientHeight / 2;
  }
  for (const box of all(".transcript", within)) box.scrollTop = box.scrollHeight;
}

function setAddress(address, method = "replaceState") {
  try {
    history[method](null, "", address);
  } catch {
    // A sandboxed frame, as some CI servers use, may not change its address.
  }
}

function markAddressed(result) {
  document.querySelector(".addressed")?.classList.remove("addressed");
  result?.classList.add("addressed");
}

function resultAt(hash) {
  const element = document.getElementById(hash.slice(1));
  return element?.matches(".result") ? element : null;
}

function reveal(result) {
  markAddressed(result);
  if (!result || result.hidden) return;
  unfold(result);
  result.scrollIntoView();
  result.firstElementChild.focus({ preventScroll: true });
}

function keepAddressOn(result) {
  const address = location.pathname + location.search;
  if (!result.open) setAddress(`${address}#${result.id}`);
  else if (resultAt(location.hash) === result) setAddress(address);
  markAddressed(resultAt(location.hash));
}

// A grid is one stop of the Tab key, and the arrows move within it.
function steerWithArrows(grid) {
  const links = all("td a", grid);
  const shown = (link) => !link.closest("tr").hidden;
  links.forEach((link) => (link.tabIndex = -1));
  grid.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
    if (!step || event.altKey || event.metaKey) return;
    const at = links.indexOf(event.target);
    const ahead = (step > 0 ? links.slice(at + 1) : links.slice(0, at).reverse()).filter(shown);
    const cell = event.target.closest("td");
    const inColumn = (link) =>
      link.matches(".badge") &&
      link.parentElement !== cell &&
      link.parentElement.cellIndex === cell.cellIndex;
    const vertical = cell && (event.key === "ArrowUp" || event.key === "ArrowDown");
    (vertical ? ahead.find(inColumn) : ahead[0])?.focus();
    event.preventDefault();
  });
}

function keepClearOf(bar) {
  new ResizeObserver(() => {
    const height = getComputedStyle(bar).position === "sticky" ? bar.offsetHeight : 0;
    document.documentElement.style.setProperty("--bar", `${height}px`);
  }).observe(bar);
  // A browser does not scroll to what is in the window, even if the bar covers it.
  document.addEventListener("focusin", ({ target }) => {
    const covered = bar.getBoundingClientRect().bottom - target.getBoundingClientRect().top;
    const below = bar.compareDocumentPosition(target) === Node.DOCUMENT_POSITION_FOLLOWING;
    if (below && covered > 0 && target.matches(":focus-visible")) scrollBy(0, -covered - 8);
  });
}

document.addEventListener("toggle", ({ target }) => {
  if (!target.open) return;
  build(target);
  scrollToEvidence(target);
}, true);
document.addEventListener("click", ({ target }) => {
  const link = target.closest("a[href^='#']");
  if (link?.hash === location.hash) reveal(resultAt(link.hash));
  const summary = target.closest(".result > summary");
  if (summary) keepAddressOn(summary.parentElement);
});
addEventListener("hashchange", () => reveal(resultAt(location.hash)));
addEventListener("DOMContentLoaded", () => reveal(resultAt(location.hash)));
addEventListener("beforeprint", () => all(".result:is([data-state=failed], [data-state=error])").forEach(unfold));
all(".result[open]").forEach(build);
all(".grid").forEach(steerWithArrows);
