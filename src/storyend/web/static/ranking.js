// Places and shares among scored items. Equal scores share a place.

// The items, the best first, each with its `place`. One without a score comes last, and has none.
export function ranked(items, scoreOf) {
  const scored = items.map((item) => ({ ...item, score: scoreOf(item) ?? null }));
  const sorted = scored.filter((item) => item.score !== null).sort((one, other) => other.score - one.score);
  const placed = sorted.map((item) => ({
    ...item,
    place: 1 + sorted.findIndex((other) => other.score === item.score),
  }));
  return [...placed, ...scored.filter((item) => item.score === null)];
}

// Adds each one's `share`, the softmax of the scores, so that a removal needs no new ranking.
export function withShares(items) {
  const scores = items.filter((item) => item.place).map((item) => item.score);
  if (scores.length < 2) return items;
  const weight = (score) => Math.exp(score - scores[0]);
  const total = scores.reduce((sum, score) => sum + weight(score), 0);
  return items.map((item) => (item.place ? { ...item, share: weight(item.score) / total } : item));
}
