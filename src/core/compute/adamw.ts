/** AdamW as PyTorch has it: bias-corrected, with the decay decoupled from the gradient. */
import * as tf from '@tensorflow/tfjs-core'
import type { Weights } from '../contracts/index.ts'
import { mapValues, prefixed, scalar, zeros } from './arrays.ts'
import { jit } from './jit.ts'

const BETA1 = 0.9
const BETA2 = 0.999
const EPSILON = 1e-8

type Moving = Record<'weight' | 'mean' | 'square', tf.Tensor>
type Rates = Record<'gradientScale' | 'stepSize' | 'correction' | 'retained', tf.Tensor>

const update = jit(({ moving, gradient, rates }: { moving: Moving; gradient: tf.Tensor; rates: Rates }): Moving => {
  const scaled = tf.mul(gradient, rates.gradientScale)
  const mean = tf.add(tf.mul(moving.mean, BETA1), tf.mul(scaled, 1 - BETA1))
  const square = tf.add(tf.mul(moving.square, BETA2), tf.mul(tf.square(scaled), 1 - BETA2))
  const direction = tf.div(mean, tf.add(tf.mul(tf.sqrt(square), rates.correction), EPSILON))
  return { weight: tf.sub(tf.mul(moving.weight, rates.retained), tf.mul(direction, rates.stepSize)), mean, square }
})

export interface StepSettings {
  learningRate: number
  /** Applies to matrices only, as in transformers: never to biases or norms. */
  weightDecay?: number
  /** Multiplies the gradients first, which is how they are clipped. */
  gradientScale?: number
}

export class AdamW {
  /** Both moments of every weight and the count of steps: all that a checkpoint needs. */
  readonly state: Weights

  constructor(
    private readonly weights: Weights,
    saved?: Weights,
  ) {
    const blank = () => mapValues(weights, ({ shape }) => zeros(shape))
    this.state = saved ?? { ...prefixed('mean.', blank()), ...prefixed('square.', blank()), steps: scalar(0) }
  }

  /** Moves the weights, in place. */
  async step(gradients: Weights, { learningRate, weightDecay = 0, gradientScale = 1 }: StepSettings): Promise<void> {
    const steps = ++this.state.steps.data[0]
    const flat = (data: Float32Array) => ({ shape: [data.length], data, axes: ['values'] })
    for (const [name, { shape, data: weight }] of Object.entries(this.weights)) {
      const moving = { weight, mean: this.state[`mean.${name}`].data, square: this.state[`square.${name}`].data }
      const moved = await update({
        moving: { weight: flat(weight), mean: flat(moving.mean), square: flat(moving.square) },
        gradient: flat(gradients[name].data),
        rates: {
          gradientScale: scalar(gradientScale),
          stepSize: scalar(learningRate / (1 - BETA1 ** steps)),
          correction: scalar(1 / Math.sqrt(1 - BETA2 ** steps)),
          retained: scalar(shape.length > 1 ? 1 - learningRate * weightDecay : 1),
        },
      })
      for (const part of ['weight', 'mean', 'square'] as const) moving[part].set(moved[part].data)
    }
  }
}
