/** Uses the checkpoint of a trainer with a reward head: to score episodes, and to go on learning while it scores. */

import { prefixed } from '../base/arrays.ts'
import { Random, seedFrom } from '../base/random.ts'
import { mean } from '../base/statistics.ts'
import { AdamW } from '../compute/adamw.ts'
import type { Checkpoint, LiveReward, Reward, Row } from '../contracts/index.ts'
import { contextOf, turnsOf } from '../contracts/journal.ts'
import { inProcess, type LanguageModel, openLanguageModel } from '../models/language-model.ts'
import { type AdapterInfo, adapterOf, loadModel } from '../models/weights/load.ts'
import { Encoder, type Example } from './examples.ts'
import { faultInWords, isUsable } from './feed.ts'
import { LanguageLearner, type Setup } from './language-learner.ts'
import type { LearnerJob } from './learner.ts'
import { longestFor } from './length-limit.ts'
import type { DatasetOptions, LearnerOptions } from './options.ts'
import { batches } from './schedule.ts'

type RewardInfo = AdapterInfo & Pick<DatasetOptions, 'maxLength' | 'template'>

type Scorer = LanguageModel['scores']

/** How many times live feedback shows a new row. */
const PASSES = 3

export async function openReward(checkpoint: Checkpoint): Promise<Reward['score']> {
  const info = checkpoint.info as RewardInfo
  const source = { name: info.base, base: info.base, revision: info.revision ?? undefined }
  const model = await openLanguageModel(source, undefined, adapterOf(checkpoint))
  return scoreEpisodes(model.scores, encoderFor(info, model, 1))
}

/** It learns at its own run's peak rate. Half of each batch is earlier rows, so that the newest do not wipe them out. */
export async function openLiveReward(
  checkpoint: Checkpoint,
  options: LearnerOptions & DatasetOptions,
  setup: Setup,
): Promise<LiveReward> {
  const info = checkpoint.info as RewardInfo
  const arrays = checkpoint.arrays ?? prefixed('optimiser.', new AdamW(checkpoint.weights).state)
  const job: LearnerJob = {
    options: { ...options, schedule: 'constant', warmup: 0 },
    model: { name: info.base, base: info.base, revision: info.revision ?? undefined },
    resumed: { ...checkpoint, arrays, step: 0 },
    seed: 0,
    note: () => {},
  }
  // A checkpoint scores with its template's defaults, so it learns with them.
  const learner = new LanguageLearner(job, setup, await loadModel({ ...job.model, options: undefined }))
  const { encode } = encoderFor(info, learner.network, 2).forRows(true)
  const score = inProcess(learner).scores
  let updates = 0

  /** A vote between two replies that read the same is no reason to fail a run. */
  function examplesIn(rows: Row[]): Example[] {
    return rows
      .flatMap((row) => (row.kind === 'preference' || row.kind === 'rating' ? encode(row) : []))
      .filter(isUsable)
  }

  return {
    score: scoreEpisodes(score, encoderFor(info, learner.network, 1)),
    checkpoint: () => ({ ...learner.checkpoint(), info }),

    async accuracy(rows) {
      const examples = examplesIn(rows)
      return examples.length > 0 ? accuracyOf(examples, await scoresOf(score, examples)) : undefined
    },

    async learn(fresh, earlier, seed) {
      const examples = examplesIn(fresh)
      if (examples.length === 0) return
      const half = Math.min(Math.ceil(options.batchSize / 2), examples.length)
      const batchAt = batches(examples, half, seed)
      for (let step = 1; step <= Math.ceil((PASSES * examples.length) / half); step++) {
        const replayed = new Random(seedFrom(seed, step)).shuffled(earlier).slice(0, options.batchSize - half)
        await learner.step([...batchAt(step), ...examplesIn(replayed)], ++updates, Number.POSITIVE_INFINITY)
      }
    },
  }
}

/** The score of each reply of each example. */
export async function scoresOf(score: Scorer, examples: Example[]): Promise<number[][]> {
  const scores = await score(examples.flatMap(({ sequences }) => sequences))
  return examples.map(({ sequences }) => scores.splice(0, sequences.length))
}

/** How often a pair's margin, or a rating's logit, has the right sign. Being undecided counts as half. */
export function accuracyOf(examples: Example[], scores: number[][]): number {
  const signs = scores.map(([first, second = 0], at) => Math.sign((first - second) * ((examples[at].score ?? 1) - 0.5)))
  return mean(signs.map((sign) => (1 + sign) / 2))
}

/** A trained model reads as much as it can, whatever limit its training had. */
export function encoderFor(
  { maxLength, template }: RewardInfo,
  network: Pick<LanguageModel, 'tokenizer' | 'architecture'>,
  replies: 1 | 2,
): Encoder {
  const options = { template, maxLength: Math.max(maxLength ?? 0, longestFor(network.architecture, replies)) }
  return Encoder.of({ options }, network, replies)
}

/** Scores the role's last reply in its whole context. */
export function scoreEpisodes(score: Scorer, encoder: Encoder): Reward['score'] {
  const { encode, limit } = encoder.forRows(true)
  return async (group, { role, note }) => {
    // An empty reply gets no verdict, nor does a conversation that the model cannot read whole.
    const examples = group.map((episode) => {
      const last = turnsOf(episode, role).at(-1)
      if (!last) return 'empty'
      const completion = [{ ...last.message, unfinished: last.finish !== 'stop' }]
      const example = encode({ prompt: contextOf(episode, last), completion })
      if (example === 'long')
        note?.(`A conversation ${faultInWords(example, limit)} got no verdict from the reward model.`)
      return example
    })
    const sequences = examples.filter(isUsable).flatMap(({ sequences }) => sequences)
    const scores = sequences.length > 0 ? await score(sequences) : []
    return examples.map((example) => (isUsable(example) ? (scores.shift() ?? null) : null))
  }
}
