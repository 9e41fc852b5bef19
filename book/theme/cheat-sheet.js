// mdbook's print button prints the whole book. On the cheat sheet, it prints that page alone.
"use strict";

if (/\/cheat-sheet(\.html)?$/.test(location.pathname)) {
  document.documentElement.classList.add("cheat-sheet");
  const button = /** @type {HTMLElement | null} */ (document.querySelector('#mdbook-menu-bar a[href$="print.html"]'));
  if (button) button.title = button.ariaLabel = "Print the cheat sheet";
  button?.addEventListener("click", (event) => {
    event.preventDefault();
    print();
  });
}
