// @ts-check

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} kind
 * @returns {T[]}
 */
function all(selector, kind) {
  return [...document.querySelectorAll(selector)].flatMap((element) => (element instanceof kind ? [element] : []));
}

const [search] = all("#search", HTMLInputElement);
const [count] = all("#count", HTMLOutputElement);
const impacts = all("nav [type=checkbox]", HTMLInputElement);
const modules = all(".module", HTMLElement);
const boxes = all("g[data-block]", SVGGElement);
const rows = all(".module details", HTMLDetailsElement).map((element) => ({
  element,
  address: element.querySelector("code")?.textContent?.toLowerCase() ?? "",
}));

/** @type {SVGGElement | undefined} */
let chosen;

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  const wanted = new Set(impacts.filter((box) => box.checked).map((box) => box.value));
  const occupied = new Set();
  let shown = 0;
  for (const { element, address } of rows) {
    const matches =
      wanted.has(element.className) &&
      (!chosen || chosen.dataset.block === element.dataset.block) &&
      words.every((word) => address.includes(word));
    element.hidden = !matches;
    if (matches) {
      occupied.add(element.parentElement);
      shown += 1;
    }
  }
  for (const module of modules) module.hidden = !occupied.has(module);
  for (const box of boxes) box.setAttribute("aria-pressed", String(box === chosen));
  count.value = `${shown} of ${rows.length}`;
}

/** @param {boolean} open */
function unfold(open) {
  for (const { element } of rows) element.open = open && !element.hidden;
}

for (const box of boxes) {
  const choose = () => {
    chosen = chosen === box ? undefined : box;
    filter();
  };
  box.addEventListener("click", choose);
  box.addEventListener("keydown", (event) => event.key === "Enter" && choose());
}
document.querySelector("nav")?.addEventListener("input", filter);
document.querySelector("#unfold")?.addEventListener("click", () => unfold(true));
document.querySelector("#fold")?.addEventListener("click", () => unfold(false));
filter();
