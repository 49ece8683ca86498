/**
 * A loss reads only a few numbers for each token. Its slopes with respect to those are all that a backward pass needs,
 * so a backend can train with a loss that is written once, here.
 */
import type { Tensor } from '@tensorflow/tfjs-core'
import { floats, mapValues } from '../base/arrays.ts'
import { sum } from '../base/statistics.ts'
import { jit } from '../compute/jit.ts'
import { differentiate } from '../compute/ops.ts'
import { SCORED_AXIS } from '../models/forward/replies.ts'
import type { Example } from './examples.ts'
import { type Metrics, metricsIn } from './learner.ts'
import { applyLoss, type LossInputs, lossInputs, type Objective } from './loss.ts'

/** Each has a number for every scored token of a batch, in order. `values` are zeros where there is no critic. */
export type ByToken<Values = number[]> = Record<'logProbs' | 'entropy' | 'values', Values>

export type Slopes = { metrics: Metrics; slopes: Record<string, number[]> }

export function compileSlopes(objective: Objective): (batch: Example[], read: ByToken) => Promise<Slopes> {
  const compiled = jit(({ read, loss }: { read: ByToken<Tensor>; loss: LossInputs }) => {
    const { logProbs, values } = read
    const model = { predict: () => read, head: objective.head && (() => values) }
    return differentiate({ logProbs, ...(objective.head && { values }) }, () => applyLoss(objective, model, loss, true))
  })
  const asLists = (arrays: Record<string, { data: Float32Array }>) => mapValues(arrays, ({ data }) => [...data])

  return async (batch, { logProbs, entropy, values }) => {
    const scored = (list: number[]) => floats(SCORED_AXIS, list)
    const read = { logProbs: scored(logProbs), entropy: scored(entropy), values: scored(values) }
    const { outputs, gradients } = await compiled({ read, loss: lossInputs(objective, batch, false)(batch) })
    const lists = asLists(outputs)
    return { metrics: { loss: sum(lists.loss), ...metricsIn(lists) }, slopes: asLists(gradients) }
  }
}
