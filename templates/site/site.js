{% include "reports/page.js" %}

const { root, page } = document.body.dataset;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

{% include "site/tree.js" %}

{% include "site/finder.js" %}

keepClearOf(document.getElementById("top"));
