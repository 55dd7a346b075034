// Where the reader is in a view, by its words, so that it is found again after the view has changed.

const BLOCKS = "h2, h3, h4, p, li, tr, pre, summary, .line";
const CONTROLS = "a[href], button, summary, input, textarea, select";
// Should the first block in sight be reworded, the next ones stand in for it.
const MOST_BLOCKS = 8;
const BELOW_THE_BAR = 80;

// Without the lines of citations, which shift.
const wordsOf = (element) =>
  element.id || element.textContent.replace(/L\d+(–\d+)?/g, "L").trim().slice(0, 120);

// Gives an element a name that can be stored, and finds it again by that.
function named(root, selector) {
  const elements = [...root.querySelectorAll(selector)];
  const words = elements.map(wordsOf);
  const alike = (wanted) => elements.filter((_, n) => words[n] === wanted);
  return {
    elements,
    nameOf: (element) => [wordsOf(element), alike(wordsOf(element)).indexOf(element)],
    find: ([wanted, nth]) => alike(wanted)[nth],
  };
}

export function placeIn(root) {
  const [blocks, folds, controls] = [BLOCKS, "summary", CONTROLS].map((s) => named(root, s));
  const inSight = blocks.elements.filter(
    (block) =>
      block.getBoundingClientRect().bottom > BELOW_THE_BAR &&
      block.checkVisibility() &&
      wordsOf(block) &&
      !block.closest("header, nav, aside"),
  );
  const focused = document.activeElement;
  return {
    scroll: scrollY,
    blocks: inSight
      .slice(0, MOST_BLOCKS)
      .map((block) => [blocks.nameOf(block), block.getBoundingClientRect().top]),
    folds: folds.elements.map((fold) => [folds.nameOf(fold), fold.parentElement.open]),
    focused: controls.elements.includes(focused) && controls.nameOf(focused),
    caret: [focused.selectionStart, focused.selectionEnd],
  };
}

export function returnTo(place, root) {
  const [blocks, folds, controls] = [BLOCKS, "summary", CONTROLS].map((s) => named(root, s));
  for (const [name, isOpen] of place.folds) {
    folds.find(name)?.parentElement.toggleAttribute("open", isOpen);
  }
  const focused = place.focused && controls.find(place.focused);
  if (focused) focused.focus({ preventScroll: true });
  if (focused && Number.isInteger(place.caret[0])) focused.setSelectionRange?.(...place.caret);

  scrollTo(0, place.scroll);
  // Words that stand twice may have come a third time, so those that were the first are preferred.
  const found = place.blocks.filter(([name]) => blocks.find(name));
  const [name, top] = found.find(([[, nth]]) => nth === 0) ?? found[0] ?? [];
  if (name && place.scroll > 0) scrollBy(0, blocks.find(name).getBoundingClientRect().top - top);
}

export function isInUse(root) {
  const fields = root.querySelectorAll("textarea, input:not([type=checkbox], [type=radio])");
  const isTypedIn = (field) => field === document.activeElement || field.value !== field.defaultValue;
  return [...fields].some(isTypedIn) || Boolean(document.querySelector("dialog[open]"));
}
