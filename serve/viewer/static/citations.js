// A citation's card, which a pointer, the focus or a first tap opens.

import { fill, h } from "./dom.js";
import { t } from "./labels.js";

// Long enough to pass over a chip, or to cross from it to its card.
const DELAY_MS = 200;
const MARGIN = 8;

export function showQuotes(article, cardOf) {
  const card = h(".quote-card", { popover: "auto", role: "group", "aria-label": t("Citation") });
  const chipOf = ({ target }) => !card.contains(target) && target.closest("a.cite[href]");
  let [wanted, timer, isTouched] = [null, 0, false];

  async function open(chip) {
    clearTimeout(timer);
    if (chip === wanted && card.matches(":popover-open")) return;
    wanted = chip;
    const content = await cardOf(chip);
    if (chip !== wanted || !chip.isConnected) return;
    // Next to its chip, it is also next for the keyboard.
    chip.after(fill(card, content));
    card.showPopover();
    place(card, chip.getBoundingClientRect());
  }

  function close() {
    wanted = null;
    card.remove();
  }

  function soon(act) {
    clearTimeout(timer);
    timer = setTimeout(act, DELAY_MS);
  }

  // While it is closed, its words are no part of the page.
  card.addEventListener("toggle", () => card.matches(":popover-open") || card.remove());
  const on = (type, act) => article.addEventListener(type, (event) => act(chipOf(event), event));
  on("pointerdown", (_, { pointerType }) => (isTouched = pointerType === "touch"));
  on("keydown", () => (isTouched = false));
  on("pointerover", (chip, { pointerType, target }) => {
    if (pointerType === "touch") return;
    if (card.contains(target)) clearTimeout(timer);
    else if (chip) soon(() => open(chip));
    else if (wanted !== document.activeElement) soon(close);
  });
  on("pointerleave", (_, { pointerType }) => pointerType === "touch" || soon(close));
  on("focusin", (chip, { target }) => {
    if (chip && chip.matches(":focus-visible")) open(chip);
    else if (!chip && !card.contains(target)) close();
  });
  on("click", (chip, event) => {
    if (!chip || !isTouched) return;
    event.preventDefault();
    open(chip);
  });
}

// Below the chip, or above it where there is more room.
function place(card, { left, top, bottom }) {
  const [above, below] = [top - 2 * MARGIN, innerHeight - bottom - 2 * MARGIN];
  card.style.setProperty("--room", `${Math.max(above, below)}px`);
  const { offsetWidth: width, offsetHeight: height } = card;
  const room = document.documentElement.clientWidth - width - MARGIN;
  card.style.left = `${scrollX + Math.max(Math.min(left - width / 2, room), MARGIN)}px`;
  card.style.top = `${scrollY + (height <= below ? bottom + MARGIN : top - height - MARGIN)}px`;
}
