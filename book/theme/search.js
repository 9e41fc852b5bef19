// Tunes mdbook's search, which has no settings for any of this. It works on the index as the
// browser loads it, so that building the book needs nothing but mdbook.
"use strict";

/**
 * @typedef {{ id: string, title: string, body: string, breadcrumbs: string }} Section
 * @typedef {{ ref: string, score: number, doc: Section }} Hit
 * @typedef {object} SearchIndex The parts of elasticlunr's that are used here.
 * @property {{ docs: Record<string, Section> }} documentStore
 * @property {Record<string, { addToken(token: string, entry: { ref: string, tf: number }): void }>} index
 * @property {{ run(words: string[]): string[] }} pipeline
 * @property {(section: Section) => void} addDoc
 * @property {(query: string, options: object) => Hit[]} search
 */

/** What people type, and what the book calls it. @type {[RegExp, string[]][]} */
const SYNONYMS = [
  [/\b(ooms?|outofmemory(error)?|out of memory)\b/, ["cuda out of memory"]],
  [/\b(amp|half precision)\b/, ["mixed precision", "autocast"]],
  [/\bvram\b/, ["gpu memory"]],
  [/\bflash ?attention\b/, ["fused attention"]],
];

/** In lower case, with single spaces for all else. @param {string} text */
const plainWords = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, " ").trim();

/**
 * Replaces each section that has folded solutions by what comes before them.
 * @param {SearchIndex} index @param {string[]} addresses @returns {Set<string>} The replaced ones.
 */
function dropSolutions(index, addresses) {
  const replaced = new Set();
  for (const section of Object.values(index.documentStore.docs)) {
    const start = section.body.search(/\bSolution: /);
    if (start < 0 || !addresses[Number(section.id)].startsWith("lessons/")) continue;
    replaced.add(section.id);
    index.addDoc({ ...section, id: `${addresses.length}`, body: section.body.slice(0, start) });
    addresses.push(addresses[Number(section.id)]);
  }
  return replaced;
}

/** mdbook takes `torch.amp.GradScaler()` for one word. This adds its parts. @param {SearchIndex} index */
function indexPartsOfNames(index) {
  for (const section of Object.values(index.documentStore.docs)) {
    for (const field of /** @type {const} */ (["title", "body"])) {
      const parts = new Set(section[field].toLowerCase().match(/(?<=[\w)](\.|::|\()|\w=)[a-z]\w+/g));
      for (const token of index.pipeline.run([...parts])) index.index[field].addToken(token, { ref: section.id, tf: 1 });
    }
  }
}

/**
 * mdbook scores single words. A section that has the whole phrase is worth far more, above all in its
 * heading, and so is one whose heading is part of a pasted error message.
 * @param {Section} section @param {string[]} phrases @param {string} address
 */
function weight(section, phrases, address) {
  const [title, body] = [section.title, section.body].map((text) => ` ${plainWords(text)} `);
  const isQuoted = title.trim().split(" ").length >= 4 && ` ${phrases[0]} `.includes(title);
  const has = (/** @type {string} */ text) => phrases.some((phrase) => text.includes(` ${phrase} `));
  const forPhrase = isQuoted || has(title) ? 20 : has(body) ? 3 : 1;
  return forPhrase * (address.startsWith("symptoms.html") ? 2 : 1);
}

function tuneSearch() {
  const { elasticlunr, search } = /** @type {any} */ (window);
  const load = elasticlunr.Index.load.bind(elasticlunr.Index);
  elasticlunr.Index.load = (/** @type {object} */ stored) => {
    /** @type {[SearchIndex, string[]]} */
    const [index, addresses] = [load(stored), search.doc_urls];
    const replaced = dropSolutions(index, addresses);
    indexPartsOfNames(index);
    const byWords = index.search.bind(index);
    index.search = (query, options) => {
      const typed = plainWords(query);
      const synonyms = SYNONYMS.flatMap(([pattern, words]) => (pattern.test(typed) ? words : []));
      const hits = byWords([query, ...synonyms].join(" "), options).filter((hit) => !replaced.has(hit.ref));
      for (const hit of hits) hit.score *= weight(hit.doc, [typed, ...synonyms], addresses[Number(hit.ref)]);
      return hits.sort((a, b) => b.score - a.score);
    };
    return index;
  };
}

if ("elasticlunr" in window) tuneSearch();
