// Every page of the book: on a desktop, on a phone and on paper.

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { BOOK, PHONE, ROOT, assertRoundTo, pinned, settle, shown, visit } from "./browser.js";
import { faultsOfCode, faultsOfLayout, faultsOfPictures, inSightOfPredictions, stuckSourcePanels } from "./faults.js";

/** @import { Page } from "playwright-core" */

const DESKTOP = { ...PHONE, viewport: { width: 1280, height: 800 }, hasTouch: false };
/** A4, less its margins. */
const PAPER = { width: 718, height: 1040 };

const sources = readdirSync(join(ROOT, "book/src"), { recursive: true, encoding: "utf8" });
const pages = sources.filter((file) => file.endsWith(".md") && file !== "SUMMARY.md").map((file) => file.replace(/\.md$/, ""));

const NUMBER_WORDS = ["no", "one|first", "two", "three", "four", "five", "six", "seven", "eight", "nine"];

/** Matches "1 batch fits" or "the first batch finishes". A bare number could count anything. @param {number} count @param {string} things */
function countInWords(count, things) {
  const thing = things.replace(/e?s$/, "");
  return new RegExp(`\\b(${count}|${NUMBER_WORDS[count] ?? count}) (\\w+ )?${thing}\\w* (fit|finish|get)`, "i");
}

/** Skips each prediction, and lists the answers that were in sight before. @param {Page} page */
async function skipPredictions(page) {
  const faults = [];
  for (const [index, box] of (await page.locator(".predict").all()).entries()) {
    const inSight = (await page.evaluate(inSightOfPredictions))[index];
    await box.getByRole("button", { name: "Skip" }).dispatchEvent("click");
    const [, amount, unit] = /([\d.]+)( \w+)?\.$/.exec(await box.getByRole("status").innerText()) ?? [];
    const counted = (await box.getAttribute("data-unit")) ?? "";
    const answer = unit ? new RegExp(`(?<![\\d.])${Number(amount)}(\\.0+)?${unit}`) : countInWords(Number(amount), counted);
    if (answer.test(inSight)) faults.push(`the answer ${amount}${unit ?? ""} is in sight of its question`);
  }
  assert.equal(await page.locator(".predict + details[open]").count(), await page.locator(".predict").count());
  return faults;
}

/** Holders that go by their op, although their line puts them straight into a variable. @param {Page} page @param {string} lesson */
async function unnamedHolders(page, lesson) {
  const source = readFileSync(join(ROOT, `lessons/lesson${lesson}/src/scenario.rs`), "utf8").split("\n");
  const data = (await page.locator("figure.vram script").allTextContents()).join();
  const holders = [...data.matchAll(/kept by \d+ handles? from `(\w+)` at scenario.rs:(\d+)/g)];
  const named = holders.filter(([, op, line]) => new RegExp(`^\\s*(let (mut )?\\w+ =|\\w+\\.push\\().*[.:]${op}\\([^.]*\\)\\??\\)?;`).test(source[Number(line) - 1]));
  return [...new Set(named.map(([, , line]) => `the holder at scenario.rs:${line} has no name`))];
}

/** @param {Page} page @param {string} lesson */
async function assertPinnedPictures(page, lesson) {
  assert.ok((await page.locator(".predict").count()) >= 1, "there is no prediction");
  const figures = await page.locator("figure.vram-live").all();
  assert.ok(figures.length >= 2, `there are ${figures.length} pictures`);
  for (const figure of figures) {
    const rows = pinned(lesson, `${await figure.locator("figcaption b").textContent()}`);
    const steps = (await shown(figure, true)).filter((step) => "allocated" in step);
    // A long trace is thinned out, which leaves only its last step to compare.
    if (rows.length <= 60) assertRoundTo(steps, rows);
    else assertRoundTo([{ allocated: steps.at(-1).allocated }], [{ allocated: rows.at(-1)?.allocated }]);
  }
}

for (const name of pages) {
  test(`${name} fits a desktop, a phone and paper`, async () => {
    await visit(join(BOOK, `${name}.html`), DESKTOP, async (page) => {
      await page.addStyleTag({ content: "* { transition: none !important }" });
      await settle(page);
      const faults = [...(await skipPredictions(page)), ...(await page.evaluate(stuckSourcePanels))];
      await page.locator("main details").evaluateAll((folds) => folds.forEach((fold) => fold.setAttribute("open", "")));
      const [, lesson] = /^lessons.(\d+)$/.exec(name) ?? [];
      if (lesson) {
        await assertPinnedPictures(page, lesson);
        faults.push(...(await unnamedHolders(page, lesson)));
      }

      /** @param {string} where @param {(() => string[])[]} checks */
      const look = async (where, ...checks) => {
        await settle(page);
        for (const check of checks) faults.push(...(await page.evaluate(check)).map((fault) => `${where}, ${fault}`));
      };
      await look("on a desktop", faultsOfLayout, faultsOfCode, faultsOfPictures);
      await page.locator("#mdbook-sidebar-toggle").dispatchEvent("click");
      await page.setViewportSize(PHONE.viewport);
      await look("on a phone", faultsOfLayout, faultsOfPictures);
      await page.emulateMedia({ media: "print" });
      await page.setViewportSize(PAPER);
      await look("on paper", faultsOfLayout, faultsOfCode);
      assert.deepEqual(faults, []);
    });
  });
}

test("an answer that is put below its question is found", async () => {
  await visit(join(BOOK, "lessons/20.html"), DESKTOP, async (page) => {
    await page.locator(".predict + details").evaluate((fold) => fold.insertAdjacentHTML("afterend", "<p>It holds 513 MiB.</p>"));
    assert.match((await skipPredictions(page)).join(), /the answer 513(\.0+)? MiB is in sight/);
  });
});

test("a count that is put below its question is found, in words too", async () => {
  await visit(join(BOOK, "lessons/08.html"), DESKTOP, async (page) => {
    await page.locator(".predict + details").evaluate((fold) => fold.insertAdjacentHTML("afterend", "<p>Only the first batch fits.</p>"));
    assert.match((await skipPredictions(page)).join(), /the answer 1 is in sight/);
  });
});

test("the cheat sheet prints alone, on one sheet", async () => {
  await visit(join(BOOK, "cheat-sheet.html"), { colorScheme: "dark" }, async (page) => {
    await page.evaluate(() => (window.print = () => (document.body.dataset.printed = location.pathname)));
    await page.getByRole("link", { name: "Print the cheat sheet" }).click();
    assert.match(`${await page.locator("body").getAttribute("data-printed")}`, /cheat-sheet\.html$/);
    await page.emulateMedia({ media: "print" });
    const colours = await page.locator("main :is(p, code)").evaluateAll((all) => all.map((one) => `${getComputedStyle(one).color} on ${getComputedStyle(one).backgroundColor}`));
    assert.deepEqual([...new Set(colours)], ["rgb(0, 0, 0) on rgba(0, 0, 0, 0)"]);
    const pdf = await page.pdf({ format: "Letter", margin: { top: "1cm", right: "1cm", bottom: "1cm", left: "1cm" } });
    assert.equal(pdf.toString("latin1").match(/\/Type \/Page\b/g)?.length, 1);
  });
});
