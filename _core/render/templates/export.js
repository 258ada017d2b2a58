// The filter box keeps the prompts whose text holds every word typed.
const box = document.getElementById("filter");
const prompts = [...document.querySelectorAll("article")].map((card) => ({
  card,
  text: card.querySelector(".words").textContent.toLowerCase(),
}));
box.addEventListener("input", () => {
  const words = box.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const { card, text } of prompts) card.hidden = !words.every((word) => text.includes(word));
  for (const group of document.querySelectorAll("main section")) {
    group.hidden = !group.querySelector("article:not([hidden])");
  }
  document.querySelector(".contents").hidden = words.length > 0;
  const shown = prompts.filter(({ card }) => !card.hidden).length;
  document.getElementById("shown").value = words.length ? `${shown} of ${prompts.length}` : "";
  document.getElementById("none").hidden = shown > 0;
});
