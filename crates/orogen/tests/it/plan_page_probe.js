// @ts-check
// Uses the plan page as a person would, and then replaces it with a report of what was visible.

/** @param {string} selector */
function click(selector) {
  document.querySelector(selector)?.dispatchEvent(new MouseEvent("click", { bubbles: true }));
}

/** @param {string} text */
function type(text) {
  const search = /** @type {HTMLInputElement} */ (document.querySelector("#search"));
  search.value = text;
  search.dispatchEvent(new Event("input", { bubbles: true }));
}

/** @param {string} selector */
function visible(selector) {
  return [...document.querySelectorAll(selector)].filter((element) => element.checkVisibility()).length;
}

const ROWS = ".module details";
/** @type {Record<string, unknown>} */
const report = {
  title: document.title,
  injected: document.querySelectorAll("img, main script").length,
  atFirst: visible(ROWS),
};
type("LEAF 4995]");
report.searched = visible(ROWS);
type("");
click("input[value=create]");
report.withoutCreates = visible(ROWS);
click('g[data-block="terraform_data.subnet"]');
report.chosenInPicture = visible(ROWS);
click("#unfold");
report.unfolded = visible(`${ROWS} pre`);
report.count = document.querySelector("#count")?.textContent;
document.body.textContent = JSON.stringify(report);
