// Rank the manual's prose above notebooks, whose folded code mentions almost every word.
window.addEventListener("DOMContentLoaded", () => {
  if (typeof Scorer === "undefined") return; // only the search page has one
  Scorer.score = ([, , , , score, file]) => (file.endsWith(".md") ? score + 6 : score);
});
