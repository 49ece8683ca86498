/** Votes by the pair that they are on, whoever cast them and whichever way round it was shown. */
import { createHash } from 'node:crypto'
import type { Answer, Vote } from './feedback.ts'

type Shown = Pick<Vote, 'prompt' | 'shown'>

const keys = new WeakMap<Shown, string>()

export function wordingOf({ text, toolCalls = [] }: Pick<Answer, 'text' | 'toolCalls'>): string {
  return [text.trim(), ...toolCalls.flatMap((call) => [call.name, call.arguments])].join('\0')
}

/** The two answers in an order that does not depend on how they were shown. */
export function sidesOf({ shown: [a, b] }: Shown): [Answer, Answer] {
  return wordingOf(a) <= wordingOf(b) ? [a, b] : [b, a]
}

export function keyOfPair(pair: Shown): string {
  let key = keys.get(pair)
  if (key === undefined) {
    const texts = [...pair.prompt.map(({ content }) => content), ...sidesOf(pair).map(wordingOf)]
    key = createHash('sha256').update(texts.join('\x01')).digest().toString('base64url', 0, 12)
    keys.set(pair, key)
  }
  return key
}

export class Ballots {
  /** Each pair's votes, oldest first. */
  readonly byPair = new Map<string, Vote[]>()

  add(vote: Vote): void {
    const key = keyOfPair(vote)
    if (!this.byPair.get(key)?.push(vote)) this.byPair.set(key, [vote])
  }

  remove(vote: Vote | undefined): void {
    if (!vote) return
    const key = keyOfPair(vote)
    const rest = this.byPair.get(key)?.filter(({ id }) => id !== vote.id) ?? []
    if (rest.length > 0) this.byPair.set(key, rest)
    else this.byPair.delete(key)
  }
}
