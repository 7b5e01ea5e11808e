// A file's threshold and slice boxes each show tables that were measured in advance.
for (const box of document.querySelectorAll(".views [aria-controls]")) {
  const follow = () => { document.getElementById(box.getAttribute("aria-controls")).hidden = !box.checked; };
  box.addEventListener("change", follow);
  addEventListener("pageshow", follow); // Back restores the boxes
}
