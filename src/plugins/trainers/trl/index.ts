/**
 * The same jobs on TRL and Accelerate, for large models, many GPUs and many hosts. Reins still tokenizes, orders the
 * batches, plays the episodes and keeps the checkpoints. The Python in python/ holds the model and takes the steps.
 */
import { mean, sum } from '../../../core/base/statistics.ts'
import type { Plugin } from '../../../core/contracts/index.ts'
import { replyLength } from '../../../core/models/forward/replies.ts'
import type { Sequence } from '../../../core/models/text/tokenizer.ts'
import { repliesOf } from '../../../core/train/examples.ts'
import { accuracyOf, scoresOf } from '../../../core/train/reward-model.ts'
import type { Trajectory } from '../../../core/train/rollouts.ts'
import nativeDpo from '../dpo.ts'
import nativeGrpo from '../grpo.ts'
import nativeKto from '../kto.ts'
import { languagePpo } from '../ppo/language.ts'
import nativeRewardModel from '../reward-model/index.ts'
import nativeSft from '../sft.ts'
import { generationOptions } from './options.ts'
import { type RemoteRow, type Side, sideOf } from './remote.ts'
import { variantOf } from './variant.ts'

const DPO_METRICS = ['rewards/accuracies', 'rewards/margins', 'rewards/chosen', 'rewards/rejected']

const dpo = variantOf(nativeDpo.trainers[0], {
  description: "Learn from pairs, on TRL's DPOTrainer",
  adds: generationOptions,
  setup: ({ beta, sftWeight }) => ({
    trainer: 'dpo',
    config: { beta, ...(sftWeight > 0 && { loss_type: ['sigmoid', 'sft'], loss_weights: [1, sftWeight] }) },
    metrics: Object.fromEntries(DPO_METRICS.map((name) => [name, name])),
    rowsOf: (pairs) => pairs.map((pair) => ({ sides: repliesOf(pair).map(joined), weight: 1 / pairs.length })),
  }),
})

/** TRL takes a side as one sequence: the last turn's, with each earlier reply that it still holds token for token. */
function joined(turns: Sequence[]): Side {
  const { tokens } = turns[turns.length - 1]
  const held = turns.filter((turn) => turn.tokens.every((token, index) => token === tokens[index]))
  return { tokens, replies: held.map((turn) => [turn.start, turn.tokens.length]) }
}

const sft = variantOf(nativeSft.trainers[0], {
  description: "Imitate replies, on TRL's SFTTrainer",
  setup: () => ({
    trainer: 'sft',
    metrics: { entropy: 'entropy' },

    rowsOf(batch) {
      const sequences = batch.flatMap((example) => example.sequences)
      const tokens = sum(sequences.map(replyLength))
      return sequences.map((sequence) => ({ sides: [sideOf(sequence)], weight: replyLength(sequence) / tokens }))
    },

    async evaluate(examples, remote) {
      const logProbs = await remote.logProbsOf(examples)
      return { metrics: { loss: -mean(logProbs.flat()) }, scores: logProbs.map((reply) => [sum(reply)]) }
    },
  }),
})

const rewardModel = variantOf(nativeRewardModel.trainers[0], {
  description: "Learn to score replies, on TRL's RewardTrainer",
  setup: ({ maxLength, template }) => ({
    trainer: 'reward-model',
    info: { maxLength, template },
    metrics: { accuracy: 'accuracy' },

    rowsOf: (batch) =>
      batch.map(({ sequences, score }) => ({
        sides: sequences.map(asRead).map(sideOf),
        weight: 1 / batch.length,
        ...(sequences.length === 1 && { target: score }),
      })),

    async evaluate(examples, remote) {
      const scores = await scoresOf((sequences) => remote.scores(sequences.map(asRead)), examples)
      const losses = scores.map(([first, second = 0], at) => crossEntropy(first - second, examples[at].score ?? 1))
      return { metrics: { loss: mean(losses), accuracy: accuracyOf(examples, scores) }, scores }
    },
  }),
})

/** A reward model's sequence ends with a place for a token that is never read. */
function asRead({ tokens, start }: Sequence): Sequence {
  return { tokens: tokens.slice(0, start), start }
}

function crossEntropy(logit: number, target: number): number {
  return Math.max(logit, 0) + Math.log1p(Math.exp(-Math.abs(logit))) - target * logit
}

const grpo = variantOf(nativeGrpo.trainers[0], {
  description: "Reinforce the episodes that beat others on the same task, on TRL's GRPOTrainer",
  adds: generationOptions,
  setup: ({ beta, clip, clipHigh, lossType, temperature, maxTokens }) => ({
    trainer: 'grpo',
    config: {
      beta,
      temperature,
      epsilon: clip,
      epsilon_high: clipHigh,
      max_completion_length: maxTokens,
      // A pass gives the mean over its own tokens, and the rows' weights make that the mean over the batch's.
      loss_type: lossType === 'dapo' ? 'bnpo' : lossType,
      // Reins forms the groups, but TRL insists on a batch that holds one.
      num_generations: 2,
    },
    metrics: { entropy: 'entropy', clip_ratio: 'clip_ratio/region_mean' },
    rowsOf: (batch) => turnsIn(batch as Advantaged[], lossType),
  }),
})

type Advantaged = Trajectory & { advantage: number }

/** A row for each turn. With `grpo`, an episode's turns count equally, whatever their lengths. */
function turnsIn(batch: Advantaged[], lossType: 'dapo' | 'bnpo' | 'grpo' | 'dr_grpo'): RemoteRow[] {
  const tokens = sum(batch.map(({ logProbs }) => logProbs.length))
  return batch.flatMap(({ sequences, advantage, ...episode }) => {
    const [logProbs, reference] = [[...episode.logProbs], [...episode.reference]]
    return sequences.map((sequence) => {
      const length = replyLength(sequence)
      const [byToken, byEpisode] = [length / tokens, 1 / batch.length]
      const weight = { dapo: byToken, bnpo: byToken, grpo: byEpisode / sequences.length, dr_grpo: byEpisode }[lossType]
      const own = { logProbs: logProbs.splice(0, length), reference: reference.splice(0, length) }
      return { sides: [sideOf(sequence)], weight, advantage, ...own }
    })
  })
}

const ppo = variantOf(languagePpo, {
  description: 'Reinforce the tokens that did better than a learned critic expected, on Accelerate',
  adds: generationOptions,
})

const kto = variantOf(nativeKto.trainers[0], { description: 'Learn from lone thumbs and scores, on Accelerate' })

export default { name: 'trl', trainers: [dpo, sft, rewardModel, grpo, ppo, kto] } satisfies Plugin
