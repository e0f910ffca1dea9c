// The quiz takes each story with its ending.
export const EXAMPLES = {
  "The fair": {
    story:
      "Mara baked bread for the fair. She forgot to set the timer. Smoke filled the kitchen. The loaf came out black.",
    ending: "Mara was sad, and had to start again.",
  },
  "The kitten": {
    story:
      "Tobiah heard a tiny cry under the porch. He crawled in with a flashlight. A wet kitten was shivering in the corner. He carried it inside and dried it off.",
    ending: "Tobiah loved the kitten and decided to keep it.",
  },
  "The race": {
    story:
      "Priya signed up for a ten mile race. She ran every morning before work. On the day her legs felt strong. She passed the leader on the last hill.",
    ending: "Priya won the race and felt proud.",
  },
  "The guitar": {
    story:
      "Desmond saw an old guitar in a pawn shop window. He didn't have enough money to buy it. He mowed lawns for the rest of the summer. Then he hurried back to the shop.",
    ending: "Desmond was happy to buy the guitar at last.",
  },
};
