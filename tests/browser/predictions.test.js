// The prediction box, in lesson 01.

import assert from "node:assert/strict";
import { test } from "node:test";
import { FIRST_CHAPTER, MIB, pinned, visit } from "./browser.js";

/** @import { Page } from "playwright-core" */

const growth = pinned("01", "broken")[2].change / MIB;

/** @param {Page} page */
function partsOf(page) {
  const box = page.locator(".predict").first();
  const verdict = () => box.getByRole("status", { includeHidden: true }).innerText();
  /** @param {string} text */
  const answer = async (text) => {
    await box.getByRole("textbox").fill(text);
    await page.keyboard.press("Enter");
    return verdict();
  };
  return { box, verdict, answer, figure: page.locator("figure.vram").first() };
}

test("a prediction comes before the picture, and is judged", async () => {
  await visit(FIRST_CHAPTER, {}, async (page) => {
    const { box, answer, figure } = partsOf(page);
    for (const text of ["a lot", "", "9 apples", "1.2.3", "-4", "4 MiB +"]) assert.match(await answer(text), /^Enter an amount/, text);
    assert.ok(await figure.isHidden());
    assert.match(await answer(`${growth / 4}`), /^4 times too low/);
    assert.ok(await figure.isVisible());
    assert.match(await answer(`${growth * 1.5}`), /^50% too high/);
    await box.getByRole("combobox").selectOption("KiB");
    assert.match(await answer((growth * 1024).toLocaleString("en")), /^Exactly right/);
  });
});

test("an amount is read as people type it", async () => {
  await visit(FIRST_CHAPTER, {}, async (page) => {
    const bytes = (growth * MIB).toLocaleString("en");
    const ways = [
      ...["", " MiB", "MiB", " mb", "M", " megabytes"].map((unit) => growth + unit),
      `${growth} MiB`.replace(".", ","),
      ` ~${growth} MiB `,
      `+${growth}`,
      `${growth * 1024} KiB`,
      `${growth / 1024} GB`,
      `${bytes} bytes`,
      `${bytes.replaceAll(",", " ")} B`,
      `${growth - 1} MiB + 1024 KiB`,
    ];
    for (const text of ways) assert.match(await partsOf(page).answer(text), /^Exactly right/, text);
  });
});

test("an answer outlasts a reload, until the reader asks again", async () => {
  await visit(FIRST_CHAPTER, {}, async (page) => {
    const { box, verdict, answer, figure } = partsOf(page);
    const said = await answer("3 GiB");
    await page.reload();
    assert.deepEqual([await verdict(), await box.getByRole("textbox").inputValue(), await figure.isVisible()], [said, "3 GiB", true]);
    await box.getByRole("button", { name: "Ask again" }).click();
    await page.reload();
    assert.deepEqual([await verdict(), await figure.isVisible()], ["", false]);
  });
});
