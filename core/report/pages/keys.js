// Every page works without this file. It adds the keyboard, and ties each fact to its boxes.
"use strict";

const all = (selector) => [...document.querySelectorAll(selector)];
const typedInto = (element) => element.matches("input:not([type=checkbox]), select");

// Once a mark is on its way, a second key press was meant for a sample that is not on the screen yet.
let marking = false;
addEventListener("submit", (event) => {
  if (marking) event.preventDefault();
  marking = event.target.method === "post";
});
addEventListener("pageshow", () => (marking = false));

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || marking) return;
  if (typedInto(event.target)) {
    if (event.key === "Escape" || (event.key === "Enter" && event.target.name === "note")) event.target.blur();
    return;
  }
  const rows = all(".row");
  const step = { j: 1, k: -1 }[event.key];
  const control = all("[data-key]").find((each) => each.dataset.key === event.key);
  if (rows.length && step) {
    rows[rows.indexOf(document.activeElement) + step]?.focus();
  } else if (control && !event.repeat) {
    event.preventDefault();
    if (typedInto(control)) control.focus();
    else control.click();
  }
});

for (const select of all(".filters select")) select.addEventListener("change", () => select.form.requestSubmit());

for (const row of all("tr[data-fact]")) {
  const light = (on) => {
    for (const boxes of all("g[data-fact]")) boxes.classList.toggle("faded", on && boxes.dataset.fact !== row.dataset.fact);
  };
  row.addEventListener("mouseenter", () => light(true));
  row.addEventListener("mouseleave", () => light(false));
}
