// The buttons of a case's view. They are heard on the document, so a view can be added at any time.
"use strict";
(() => {
  const acts = {
    jump(_, view) {
      const response = view.querySelector(".response") ?? [...view.querySelectorAll(".assistant")].at(-1);
      response.tabIndex = -1;
      response.focus({ preventScroll: true });
      response.scrollIntoView({ block: "start" });
    },
    typed(button, view) {
      button.ariaPressed = view.classList.toggle("as-typed");
    },
    enlarge(button) {
      const dialog = document.createElement("dialog");
      const close = Object.assign(document.createElement("button"), { textContent: "Close" });
      dialog.className = "enlarged";
      dialog.append(close, button.querySelector("img").cloneNode());
      dialog.addEventListener("click", () => dialog.close());
      dialog.addEventListener("close", () => dialog.remove());
      // A page's own keys, such as those that label a row, must not act behind the image.
      dialog.addEventListener("keydown", (event) => event.stopPropagation());
      document.body.append(dialog);
      dialog.showModal();
    },
  };

  document.addEventListener("click", (event) => {
    const button = event.target.closest(".case [data-act]");
    if (button) acts[button.dataset.act](button, button.closest(".case"));
  });

  document.addEventListener("error", ({ target }) => {
    if (!target.matches?.(".pictures img")) return;
    const textContent = "An image cannot be shown: it has moved, changed, or is in a format that this browser lacks.";
    target.parentElement.replaceWith(Object.assign(document.createElement("p"), { className: "alert warn", textContent }));
  }, true);
})();
