/** Logistic regression on the gold labels, over what the selector sees before it has taken anything. */

import type { Settings } from '../../src/core/base/options.ts'
import type { Episode, Policy } from '../../src/core/contracts/index.ts'
import { dot } from '../../src/core/models/embedding/vectors.ts'
import type { Gold } from '../../src/plugins/environments/chunks/gold.ts'
import { FEATURES } from '../../src/plugins/environments/chunks/selection.ts'
import type { Experiment } from './folds.ts'

const SKIPPER: Policy = { name: 'skipper', act: () => [0] }
/** The places of the features that do not depend on what has been taken, or on how far the pass has come. */
const OWN = [...FEATURES.keys()].filter(
  (at) =>
    at < FEATURES.indexOf('namedByTaken') ||
    (at >= FEATURES.indexOf('relevance') && at < FEATURES.indexOf('takenNone')),
)
const FIXED = OWN.length
const [ROUNDS, RATE, PENALTY] = [1500, 2, 1e-4]

const inputsOf = (observation: number[]) => [...OWN.map((at) => observation[at]), 1]

function examplesOf({ journal }: Episode) {
  const [{ gold }] = journal.flatMap((entry) => (entry.kind === 'effect' ? (entry.value as { gold: Gold }) : []))
  const steps = journal.filter((entry) => entry.kind === 'action')
  return steps.map(({ observation }, place) => ({ inputs: inputsOf(observation), label: Number(gold.holds[place]) }))
}

/** Resolves with the policy that takes a held-out question's top k. */
export async function fitRanker(experiment: Experiment, settings: Settings): Promise<(k: number) => Policy> {
  const examples = (await experiment.play(SKIPPER, 'train', settings)).flatMap(examplesOf)
  const weights = new Float64Array(FIXED + 1)
  for (let round = 0; round < ROUNDS; round++) {
    const gradient = weights.map((weight) => PENALTY * weight)
    for (const { inputs, label } of examples) {
      const error = (1 / (1 + Math.exp(-dot(weights, inputs))) - label) / examples.length
      for (let at = 0; at <= FIXED; at++) gradient[at] += error * inputs[at]
    }
    for (let at = 0; at <= FIXED; at++) weights[at] -= RATE * gradient[at]
  }

  // A policy is shown one chunk at a time, so each one's rank is worked out beforehand.
  const ranks = new Map<string, number>()
  for (const episode of await experiment.play(SKIPPER, 'all', settings)) {
    const ranked = examplesOf(episode).sort((a, b) => dot(weights, b.inputs) - dot(weights, a.inputs))
    for (const [rank, { inputs }] of ranked.entries()) ranks.set(String(inputs), rank)
  }
  return (k) => ({
    name: 'linear',
    act: ({ observation }) => [Number((ranks.get(String(inputsOf(observation))) ?? k) < k)],
  })
}
