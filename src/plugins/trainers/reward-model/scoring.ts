/** Scoring replies with a reward model, in training and after it. */
import type { Checkpoint, Message, Reward, Row, Sourced } from '../../../core/contracts/index.ts'
import { contextOf, turnsOf } from '../../../core/episodes/journal.ts'
import { loadNetwork } from '../../../core/models/network.ts'
import { applyHead, atLastToken, SCORE_HEAD } from '../../../core/models/reading/heads.ts'
import { makeReader } from '../../../core/models/reading/replies.ts'
import type { Sequence } from '../../../core/models/text/tokenizer.ts'
import { type LoadedModel, type TunedInfo, tuningOf } from '../../../core/models/weights/overlay.ts'
import { Encoder } from '../../../core/training/examples.ts'
import type { DatasetOptions } from '../../../core/training/options.ts'

/** A pair (two sequences, the chosen one first, and a target of 1) or a rating (one sequence, and its score). */
export interface Judgement extends Sourced {
  prompt: Message[]
  sequences: Sequence[]
  target: number
  /** The length of each reply, in characters. */
  lengths: number[]
}

export type RewardInfo = TunedInfo & Pick<DatasetOptions, 'maxLength' | 'template'>

export type Scorer = (sequences: Sequence[]) => Promise<number[]>

export function makeScorer({ network, tuning }: LoadedModel): Scorer {
  const read = makeReader(network, (reading, weights) => applyHead(reading, weights[SCORE_HEAD]))
  return async (sequences) => (await read(sequences, tuning)).map(([score]) => score)
}

export function judgementsOf(encoder: Encoder, rows: Row[]): Judgement[] {
  const pairs = encoder.pairs(rows.filter((row) => row.kind === 'preference'))
  const ratings = encoder.completions(rows.filter((row) => row.kind === 'rating'))
  return [
    ...pairs.map(({ row, chosen, rejected }) => ({
      prompt: row.prompt,
      sequences: [chosen, rejected].map(endOf),
      target: 1,
      sources: row.sources,
      lengths: [row.chosen, row.rejected].map(lengthOf),
    })),
    ...ratings.map(({ prompt, sequences, completion, score, sources }) => ({
      prompt,
      sequences: [endOf(sequences)],
      target: score,
      sources,
      lengths: [lengthOf(completion)],
    })),
  ]
}

/** A rating's score, or the margin of a pair. */
export async function logitsOf(score: Scorer, judgements: Judgement[]): Promise<number[]> {
  const scores = await score(judgements.flatMap(({ sequences }) => sequences))
  return judgements.map(({ sequences }) => difference(scores.splice(0, sequences.length)))
}

export function difference([first, second = 0]: number[]): number {
  return first - second
}

export async function openReward(checkpoint: Checkpoint): Promise<Reward['score']> {
  const info = checkpoint.info as RewardInfo
  const network = await loadNetwork({ base: info.base, revision: info.revision ?? undefined })
  return scoreEpisodes(makeScorer({ network, tuning: tuningOf(checkpoint) }), new Encoder(network, info, () => {}))
}

/** Scores the role's last reply in its context, cut as the training examples were. */
export function scoreEpisodes(score: Scorer, encoder: Encoder): Reward['score'] {
  return async (group, { role }) => {
    const rows = group.flatMap((episode) => {
      const last = turnsOf(episode, role).at(-1)
      return last
        ? [
            {
              episode,
              prompt: contextOf(episode, last),
              completion: [{ ...last.message, unfinished: last.finish !== 'stop' }],
            },
          ]
        : []
    })
    // An empty reply gets no verdict, even where the whole group is empty.
    const examples = rows.flatMap(({ episode, prompt, completion }) => {
      const [sequences] = encoder.explain(prompt, [completion]).kept ?? []
      return sequences ? { episode, sequences } : []
    })
    const scores = examples.length > 0 ? await score(examples.map(({ sequences }) => endOf(sequences))) : []
    return group.map((episode) => scores[examples.findIndex((example) => example.episode === episode)] ?? null)
  }
}

/** The last turn has the whole conversation before it. */
function endOf(turns: Sequence[]): Sequence {
  return atLastToken(turns[turns.length - 1])
}

function lengthOf(messages: Message[]): number {
  return messages.reduce((total, { content }) => total + content.length, 0)
}
