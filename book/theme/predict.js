// Asks the reader for a prediction before a figure shows.
"use strict";

/**
 * The answer is a figure such as "4 MiB + 512 B" or "37", or one of a step in the next picture.
 * @param {HTMLElement} box @returns {{ value: number, isBytes: boolean }}
 */
function answerOf(box) {
  const { answer, ask, step } = box.dataset;
  if (answer !== undefined) {
    const terms = answer.split("+").map((term) => term.trim().split(" "));
    const value = sum(terms.map(([amount, unit]) => parseFloat(amount) * (unit ? UNITS[unit] : 1)));
    return { value, isBytes: terms[0].length > 1 };
  }
  const figure = [...document.querySelectorAll("figure.vram")].find(
    (figure) => box.compareDocumentPosition(figure) & Node.DOCUMENT_POSITION_FOLLOWING,
  );
  const { frames = [], shared = [] } = figure ? dataOf(figure) : {};
  if (ask === "count") {
    const count = frames.filter((frame) => step && frame.label.startsWith(step)).length;
    return { value: count || NaN, isBytes: false };
  }
  const frame = frames.find((frame) => frame.label === step);
  if (!frame) return { value: NaN, isBytes: true };
  /** @type {Piece[]} */
  const pieces = frame.segments.flatMap((id) => shared[id]);
  const hole = Math.max(0, ...pieces.map(([bytes, layer]) => (layer === null ? bytes : 0)));
  const { change, peak, reserved } = frame;
  /** @type {Record<string, number | undefined>} */
  const figures = { allocated: sum(frame.layers), change, peak, reserved, hole };
  return { value: Math.abs(figures[ask ?? ""] ?? NaN), isBytes: true };
}

/** @param {number} guess @param {number} value @param {(value: number) => string} words */
function judged(guess, value, words) {
  const ratio = Math.max(guess, value) / Math.min(guess, value);
  const direction = guess < value ? "low" : "high";
  const facts = `You said ${words(guess)}, and it is ${words(value)}`;
  if (guess === value) return `Exactly right: ${words(value)}.`;
  if (ratio < 1.01) return `Right, to within 1%. ${facts}.`;
  if (ratio === Infinity) return `Too ${direction}. ${facts}.`;
  if (ratio >= 2) return `${Number(ratio.toPrecision(2))} times too ${direction}. ${facts}.`;
  const percent = Math.round((100 * Math.abs(guess - value)) / value);
  return `${percent <= 10 ? "Close: " : ""}${percent}% too ${direction}. ${facts}.`;
}

/**
 * Reads "9.25", "9,25 MiB", "9472kb" or "4 MiB + 512 B". People write MB for MiB, so it counts as that.
 * @param {string} text @param {number} unit The bytes of the unit that is meant if none is typed.
 * @returns {number} NaN if it is no amount.
 */
function bytesIn(text, unit) {
  const terms = text.replace(/^\s*\+/, "").split("+").map((term) => {
    const { amount, word } = numberIn(term);
    const typed = /^(?:([kmg])(?:i?b|i|(?:ilo|ibi|ega|ebi|iga)bytes?)?|b|bytes?)$/.exec(word);
    return amount * (typed ? KIB ** " kmg".indexOf(typed[1] ?? " ") : word ? NaN : unit);
  });
  return Math.round(sum(terms));
}

/** A number, and the word after it. @param {string} text */
function numberIn(text) {
  const [, digits = "", word = ""] = /^(?:about|[~≈+])?\s*([\d.,_ ]*\d\.?)\s*([a-z]*)$/.exec(text.trim().toLowerCase()) ?? [];
  // A comma or a space before three digits groups thousands. Any other comma is a decimal comma.
  const plain = digits.replace(/(?<=^[1-9][\d,_ ]*)[,_ ](?=\d{3}(?!\d))/g, "").replace(",", ".");
  return { amount: /^(\d{1,15}\.?\d*|\.\d+)$/.test(plain) ? Number(plain) : NaN, word };
}

/**
 * Where the browser keeps a box's answer. A browser that blocks storage only forgets it.
 * @typedef {{ text: string, unit: string }} Guess The text is empty if the reader skipped.
 * @param {HTMLElement} box
 */
function memoryOf(box) {
  const key = `vramlings-prediction-v1 ${location.pathname} ${Object.values(box.dataset).join(" ")}`;
  /** @template T @param {() => T} use */
  const ifAllowed = (use) => {
    try {
      return use();
    } catch {
      return null;
    }
  };
  return {
    /** @returns {Guess | null} */
    recall: () => ifAllowed(() => JSON.parse(localStorage.getItem(key) ?? "null")),
    /** @param {Guess} guess */
    keep: (guess) => ifAllowed(() => localStorage.setItem(key, JSON.stringify(guess))),
    forget: () => ifAllowed(() => localStorage.removeItem(key)),
  };
}

/** Keeps the fold after the box shut until the reader has answered, or skipped. @param {HTMLElement} box */
function askForPrediction(box) {
  const { value, isBytes } = answerOf(box);
  const fold = box.nextElementSibling;
  if (Number.isNaN(value) || !(fold instanceof HTMLDetailsElement)) {
    console.error("A prediction needs an answer, and a <details> right after it:", box.outerHTML);
    return;
  }
  const input = dom("input", { type: "text", inputmode: "decimal", autocomplete: "off", size: 8 });
  const unit = dom("select", { "aria-label": "Unit" }, ...Object.keys(UNITS).map((name) => dom("option", {}, name)));
  unit.value = box.dataset.unit ?? "MiB";
  const skip = dom("button", { type: "button" }, "Skip");
  const verdict = dom("p", { role: "status" });
  const form = dom(
    "form",
    {},
    dom("label", {}, dom("b", {}, box.dataset.label ?? "Your prediction"), input),
    isBytes ? unit : (box.dataset.unit ?? ""),
    dom("button", { type: "submit" }, "Check"),
    skip,
  );
  /** @param {number} amount */
  const words = (amount) => (isBytes ? size(amount) : `${amount}`);
  /** Shows the verdict and the fold, or with no verdict, asks the question. @param {string} text */
  const reveal = (text) => {
    verdict.textContent = text;
    fold.classList.toggle("predict-waiting", !text);
    fold.open = Boolean(text);
    skip.textContent = text ? "Ask again" : "Skip";
  };
  const memory = memoryOf(box);
  const judge = () => {
    const guess = isBytes ? bytesIn(input.value, UNITS[unit.value]) : numberIn(input.value).amount;
    if (Number.isNaN(guess)) {
      verdict.textContent = isBytes ? "Enter an amount, such as 12, 0.5 GiB or 512 B." : "Enter a number, such as 12.";
      return;
    }
    memory.keep({ text: input.value, unit: unit.value });
    reveal(judged(guess, value, words));
  };
  const giveUp = () => {
    memory.keep({ text: "", unit: unit.value });
    reveal(`It is ${words(value)}.`);
  };
  const askAgain = () => {
    memory.forget();
    [input.value, unit.hidden] = ["", false];
    reveal("");
  };
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    judge();
  });
  // A unit that is typed takes the place of the menu.
  input.addEventListener("input", () => (unit.hidden = /\d\s*[a-z]/i.test(input.value)));
  skip.addEventListener("click", () => (fold.classList.contains("predict-waiting") ? giveUp() : askAgain()));
  window.addEventListener("beforeprint", () => (fold.open = true));
  keepArrowKeys(form);
  box.append(form, verdict);

  reveal("");
  const earlier = memory.recall();
  if (earlier) {
    [input.value, unit.value] = [earlier.text, earlier.unit];
    input.dispatchEvent(new Event("input"));
    if (earlier.text) judge();
    else giveUp();
  }
}

document.querySelectorAll("div.predict").forEach((box) => askForPrediction(/** @type {HTMLElement} */ (box)));
