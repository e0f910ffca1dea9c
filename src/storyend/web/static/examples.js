export const EXAMPLES = {
  "The fair": "Mara baked bread for the fair. She forgot to set the timer. Smoke filled the kitchen. The loaf came out black.",
  "The kitten": "Tobiah heard a tiny cry under the porch. He crawled in with a flashlight. A wet kitten was shivering in the corner. He carried it inside and dried it off.",
  "The race": "Priya signed up for a ten mile race. She ran every morning before work. On the day her legs felt strong. She passed the leader on the last hill.",
  "The guitar": "Desmond saw an old guitar in a pawn shop window. He didn't have enough money to buy it. He mowed lawns for the rest of the summer. Then he hurried back to the shop.",
};
