/** What pairs and ratings can tell of a local model: how much likelier it finds the better reply than the worse. */
import { groupBy } from '../../base/group-by.ts'
import { mean } from '../../base/statistics.ts'
import type { CompletionRow, Message, ModelSource, Row, Task } from '../../contracts/index.ts'
import type { Project } from '../names/resolver.ts'
import { localSource } from './divergence.ts'

export const PREFERENCE = 'preference'

type Said = Pick<CompletionRow, 'prompt' | 'completion'>
export type Pair = [better: Said, worse: Said]

/**
 * At most one pair for each task, so that they are independent. A lone rating is set against one of another task,
 * the best against the worst, so that a model gains nothing by finding every reply likelier.
 */
export function pairsFor(tasks: Task[], rows: Row[]): (Pair | undefined)[] {
  const keyOf = (prompt: Pick<Message, 'content'>[]) => JSON.stringify(prompt.map(({ content }) => content))
  const groups = groupBy(rows.filter(isJudged), ({ prompt }) => keyOf(prompt))
  const byPrompt = new Map(groups.map((group) => [keyOf(group[0].prompt), group]))
  const lone: (Said & { score: number; task: number })[] = []
  const pairs = tasks.map(({ history = [], prompt: content }, task): Pair | undefined => {
    const own = byPrompt.get(keyOf([...history, { content }])) ?? []
    const given = own.find((row) => row.kind === 'preference')
    if (given) return [given.chosen, given.rejected].map((completion) => ({ prompt: given.prompt, completion })) as Pair
    const ranked = own.filter((row) => row.kind === 'rating').sort((a, b) => b.score - a.score)
    const [best, worst] = [ranked[0], ranked[ranked.length - 1]]
    if (best && best.score > worst.score) return [best, worst]
    if (best) lone.push({ ...best, task })
    return undefined
  })
  lone.sort((a, b) => b.score - a.score)
  for (const [rank, better] of lone.entries()) {
    const worse = lone[lone.length - 1 - rank]
    if (better.score > worse.score) pairs[better.task] = [better, worse]
  }
  return pairs
}

function isJudged({ kind }: Row): boolean {
  return kind === 'preference' || kind === 'rating'
}

/** Nothing, unless all are local models on one base. Others give no likelihoods, or count other tokens. */
export function comparableSources(project: Project, policies: string[]): ModelSource[] | undefined {
  const sources = policies.flatMap((policy) => localSource(project, policy) ?? [])
  return sources.length === policies.length && sources.every(({ base }) => base === sources[0].base)
    ? sources
    : undefined
}

/** For each pair, the better reply's log-probability less the worse's. It is per token, or length would decide. */
export async function marginsOf(source: ModelSource, pairs: (Pair | undefined)[]): Promise<(number | undefined)[]> {
  const { openLanguageModel } = await import('../../models/language-model.ts')
  const { Encoder } = await import('../../train/examples.ts')
  const model = await openLanguageModel(source)
  const encoder = Encoder.of({ options: {} }, model, 2)
  const encoded = pairs.map((pair) => {
    const sides = (pair ?? []).map(({ prompt, completion }) => encoder.explain({ prompt, completion }))
    return sides.some(({ fault }) => fault) ? [] : sides.map(({ sides: [turns] }) => turns)
  })
  const read = await model.logProbs(encoded.flat(2))
  return encoded.map((sides) => {
    const [better, worse] = sides.map(({ length }) => mean(read.splice(0, length).flatMap((each) => [...each])))
    return sides.length > 0 ? better - worse : undefined
  })
}
