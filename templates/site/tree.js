// The tree of packages beside the page. A branch is drawn when it is opened.
function leaf(address, title, mark) {
  const link = element("a", { href: root + address }, title);
  if (mark) link.append(" ", element("small", { className: mark }, mark));
  if (address === page) link.setAttribute("aria-current", "page");
  return element("li", {}, link);
}

function holdsThisPage(branch) {
  const here = branch.page === page || branch.tests.some(([address]) => address === page);
  return here || branch.packages.some(holdsThisPage);
}

function twigs(branch) {
  return [...branch.packages.map(bough), ...branch.tests.map((test) => leaf(...test))];
}

function bough(branch) {
  const open = holdsThisPage(branch);
  const details = element("details", { open }, element("summary", {}, branch.name));
  const draw = () => details.append(element("ul", {}, leaf(branch.page, "Overview"), ...twigs(branch)));
  if (open) draw();
  else details.addEventListener("toggle", draw, { once: true });
  return element("li", {}, details);
}

const contents = document.getElementById("contents");
contents.append(element("ul", {}, ...twigs(CONTENTS)));
contents.scrollTop = (contents.querySelector("[aria-current]")?.offsetTop ?? 0) - contents.clientHeight / 2;

const menu = document.getElementById("menu");
menu.hidden = false;
menu.addEventListener("click", () => {
  menu.setAttribute("aria-expanded", menu.getAttribute("aria-expanded") === "false");
});
