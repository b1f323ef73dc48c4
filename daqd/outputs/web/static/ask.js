// Requests to daqd.

/** daqd answered that the request cannot be met, so asking again helps only once the run has changed. */
export class Refusal extends Error {}

export class NoAnswer extends Error {}

export async function ask(path, query = {}, patience_s = 120) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  const signal = AbortSignal.timeout(patience_s * 1000);
  const answer = await fetch(`api/${path}?${new URLSearchParams(given)}`, { signal }).catch(() => {
    throw new NoAnswer("daqd does not answer");
  });
  if (!answer.ok) throw new Refusal(await answer.text());
  return path === "sound" ? answer.arrayBuffer() : answer.json();
}
