for (const button of document.querySelectorAll("[data-folds]")) {
  button.addEventListener("click", () => {
    for (const fold of document.querySelectorAll("details.step")) fold.open = button.dataset.folds === "open";
  });
}

// A link to a folded event opens the folds that hold it.
function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  for (let fold = target?.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  target?.scrollIntoView();
}
addEventListener("hashchange", reveal);
reveal();
