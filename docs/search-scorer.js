// Sphinx's usual weights, except that a flag's own heading comes before any page that has its words.
var Scorer = {
  score: ([, title, anchor, , score]) => {
    if (!title.includes("> --")) return score;
    return score + (anchor.startsWith("#id") ? 20 : 21); // the first command that has it leads
  },
  objNameMatch: 11,
  objPartialMatch: 6,
  objPrio: { 0: 15, 1: 5, 2: -5 },
  objPrioDefault: 0,
  title: 15,
  partialTitle: 7,
  term: 5,
  partialTerm: 2,
};
