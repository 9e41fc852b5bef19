// Takes away the indentation that an excerpt has from its file. Python refuses it when it is pasted.
"use strict";

for (const code of document.querySelectorAll("pre > code:is(.language-rust, .language-python)")) {
  const indents = (code.textContent ?? "").match(/^ *(?=\S)/gm) ?? [""];
  const shared = Math.min(...indents.map((indent) => indent.length));
  if (shared) code.innerHTML = code.innerHTML.replace(new RegExp(`^ {${shared}}`, "gm"), "");
}
