// The book's search.

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { BOOK, visit } from "./browser.js";

/** @import { Page } from "playwright-core" */

/** The address of each result, without its query. @param {Page} page @param {string} query */
async function search(page, query) {
  await page.locator("#mdbook-searchbar").fill(query);
  await page.keyboard.press("End");
  await page.locator("#mdbook-searchresults-header", { hasText: `'${query}'` }).waitFor();
  const links = await page.locator("#mdbook-searchresults a").evaluateAll((all) => all.map((link) => `${link.getAttribute("href")}`));
  return links.map((link) => link.replace(/\?[^#]*/, ""));
}

test("search", async (context) => {
  await visit(join(BOOK, "start.html"), {}, async (page) => {
    await page.locator("#mdbook-search-toggle").click();

    await context.test("leads from an error to the symptom page", async () => {
      const pasted = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 20.00 MiB. GPU 0 has a total capacity of 15.77 GiB";
      for (const query of ["OOM", "OutOfMemoryError", "CUDA out of memory", "out of memory", pasted]) {
        assert.match((await search(page, query))[0], /^symptoms\.html#.*out-of-memory/, query);
      }
      assert.match((await search(page, "backward through the graph a second time"))[0], /^symptoms\.html#trying/);
    });

    await context.test("knows other words for a thing, and the parts of a name", async () => {
      const first = (await search(page, "amp")).slice(0, 5).join();
      assert.match(first, /lessons\/16\.html/);
      assert.match(first, /fixes\.html#use-mixed-precision/);
      assert.ok((await search(page, "max_memory_allocated")).includes("symptoms.html#measuring-it-yourself"));
    });

    await context.test("finds no folded solution, in any chapter", async () => {
      await search(page, "Solution");
      assert.doesNotMatch(await page.locator("#mdbook-searchresults").innerText(), /Solution:/);
      assert.ok((await search(page, "gallery")).includes("lessons/01.html#exercises"));
    });
  });
});

test("the search index has no chart's labels", () => {
  const index = readFileSync(join(BOOK, `${readdirSync(BOOK).find((file) => file.startsWith("searchindex"))}`), "utf8");
  assert.ok(index.includes("Stored outputs"));
  assert.equal(/[KMG]iB 0 \d+ \d+ \d+|backward peak reserved/.exec(index)?.[0], undefined);
});
