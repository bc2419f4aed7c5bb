// Small conveniences. Every page works without them.
const root = document.documentElement;
if (localStorage.theme) root.dataset.theme = localStorage.theme; // before the first paint

function switchTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
  document.dispatchEvent(new Event("theme"));
}

async function copy(button) {
  const text = button.parentElement.querySelector("pre, code");
  getSelection().selectAllChildren(text); // plain http has no clipboard, so leave it selected for Ctrl-C
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(text.textContent);
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-theme-switch]")) switchTheme();
  if (target.matches("[data-copy]")) copy(target);
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-select-all]")) {
    for (const box of target.form.elements) if (box.type === "checkbox") box.checked = target.checked;
  }
  if (target.matches("[data-lane]")) {
    // An item that is selected with others is answered on its ticked lanes too.
    const item = target.closest("article");
    const selector = item.querySelector("[form=bulk]");
    if (selector) selector.value = [...item.querySelectorAll("[data-lane]:checked")].map((box) => box.value).join(",");
  }
});

// A file may be dropped anywhere on a page that takes one. The browser would otherwise leave the page to show it.
for (const type of ["dragover", "drop"]) {
  document.addEventListener(type, (event) => {
    const input = document.querySelector(".drop input[type=file]");
    if (!input || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    if (type === "drop") {
      input.files = event.dataTransfer.files;
      input.form.scrollIntoView({ block: "center" });
      input.form.elements.lane.focus({ preventScroll: true });
    }
  });
}

// A double click sends a form once. A person who stops a slow request can send it again after a while.
const RESEND_AFTER_MS = 3000;
const formsUnderWay = new Set();

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  const form = event.target;
  if (formsUnderWay.has(form) || (question && !confirm(question))) {
    event.preventDefault();
  } else if (form.getAttribute("method") === "post") {
    formsUnderWay.add(form);
    setTimeout(() => formsUnderWay.delete(form), RESEND_AFTER_MS);
  }
});

addEventListener("pageshow", () => formsUnderWay.clear()); // the Back button restores a page as it was left

document.addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  if (search && event.key === "/" && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});

document.addEventListener("DOMContentLoaded", () => {
  const nav = document.querySelector(".side");
  const current = nav?.querySelector("[aria-current]");
  if (current) nav.scrollLeft = current.offsetLeft - nav.clientWidth / 3; // on a phone the menu scrolls sideways
});
