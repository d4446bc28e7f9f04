// Live updates, the theme, selection and shortcuts. Every page and form also works without this file.
"use strict";

const SMALLEST_SCALE = 0.75;
const QUIET_MS = 2000;
const PENDING_MS = 400;
const KEPT_ATTRIBUTES = new Set(["open", "style", "inert"]);
const root = document.documentElement;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// Set before the first paint, so that the other theme never flashes.
root.dataset.theme = localStorage.getItem("osy-theme") ?? "";

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = next === system ? "" : next;
  localStorage.setItem("osy-theme", root.dataset.theme);
}

// Makes `old` like `fresh` in place, which keeps focus, scrolling, open panels and whatever has been typed.
function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.hasAttribute("data-kept") || old.isEqualNode(fresh) || old.matches("select, textarea")) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (KEPT_ATTRIBUTES.has(name) || old.getAttribute(name) === value) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const wanted = [...fresh.childNodes];
  const kind = (node) => `${node.nodeName}#${node.id ?? ""}`;
  const spare = Map.groupBy(old.childNodes, kind);
  const matches = wanted.map((node) => spare.get(kind(node))?.shift());
  for (const node of [...spare.values()].flat()) node.remove();
  wanted.forEach((node, index) => {
    const placed = matches[index] ?? node;
    if (old.childNodes[index] !== placed) old.insertBefore(placed, old.childNodes[index] ?? null);
    if (placed !== node) patch(placed, node);
  });
}

function watch(main, button) {
  let paused = false;
  const show = (state) => {
    button.dataset.state = state;
    button.querySelector("span").textContent = state;
  };
  // Rows must not move while they are being picked.
  const isHeld = () => paused || document.hidden || main.querySelector("[name=run]:checked");
  async function refresh() {
    const began = performance.now();
    if (!isHeld()) {
      try {
        const response = await fetch(location.href);
        if (response.status === 401) return location.reload();
        const page = new DOMParser().parseFromString(await response.text(), "text/html");
        if (response.ok && !isHeld()) patch(main, page.querySelector("main"));
        if (!paused) show(response.ok ? "Live" : "Stale");
      } catch {
        show("Offline");
      }
    }
    schedule(performance.now() - began);
  }
  const schedule = (took) =>
    setTimeout(refresh, main.querySelector("[data-pending]") ? PENDING_MS : Math.max(QUIET_MS, 10 * took));
  button.addEventListener("click", () => show((paused = !paused) ? "Paused" : "Live"));
  schedule(0);
}

function fitDiagram(canvas) {
  const picture = canvas.querySelector("svg");
  picture.style.minWidth = `${picture.getAttribute("width") * SMALLEST_SCALE}px`;
  const focus = picture.querySelector(".current") ?? picture.querySelector(".start");
  const [inner, outer] = [focus, canvas].map((element) => element.getBoundingClientRect());
  canvas.scrollLeft += inner.left + inner.width / 2 - outer.left - outer.width / 2;
  canvas.scrollTop += inner.top + inner.height / 2 - outer.top - outer.height / 2;
}

// Lights up the arrows of the state that is under the pointer or has the focus.
function trace({ target }) {
  const state = target.closest(".node")?.dataset.state;
  for (const arrow of all(".arrow")) {
    arrow.classList.toggle("traced", state !== undefined && [arrow.dataset.from, arrow.dataset.to].includes(state));
  }
}

function countPicked({ target }) {
  const boxes = all("input[type=checkbox][name=run]");
  const everything = document.getElementById("pick-all");
  if (!everything) return;
  if (target === everything) for (const box of boxes) box.checked = everything.checked;
  const count = boxes.filter((box) => box.checked).length;
  everything.checked = count === boxes.length;
  everything.indeterminate = count > 0 && count < boxes.length;
  document.getElementById("picked").textContent = `${count} selected`;
}

function applyFilter({ target }) {
  if (!target.matches(".filters select")) return;
  if (target.name === "workflow") target.form.elements.state?.remove();
  target.form.requestSubmit();
}

function shortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input:not([type=checkbox]), select, textarea")) return;
  if (event.key === "/") {
    event.preventDefault();
    all("input[type=search]").at(-1)?.focus();
  } else if (event.key === "j" || event.key === "k") {
    const links = all("td.name > a");
    const here = links.findIndex((link) => link.closest("tr").contains(event.target));
    links[here + (event.key === "j" ? 1 : -1)]?.focus();
  } else if (event.key === "x") {
    event.target.closest("tr")?.querySelector("[name=run]")?.click();
  }
}

document.addEventListener("DOMContentLoaded", () => {
  document.getElementById("theme")?.addEventListener("click", switchTheme);
  const main = document.querySelector("main[data-watched]");
  if (main) watch(main, document.getElementById("live"));
  for (const canvas of all(".canvas")) {
    fitDiagram(canvas);
    for (const name of ["pointerover", "focusin"]) canvas.addEventListener(name, trace);
  }
  document.addEventListener("change", countPicked);
  document.addEventListener("change", applyFilter);
  document.addEventListener("keydown", shortcut);
  // A second click while the first is on its way would raise an event, or create a row, twice.
  document.addEventListener("submit", (event) => {
    if (event.target.inert) event.preventDefault();
    event.target.inert = event.target.method === "post";
  });
});

addEventListener("pageshow", () => {
  for (const form of all("form[inert]")) form.inert = false;
  countPicked({});
});
