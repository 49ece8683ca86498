// A trainer yields progress; Reins charts it, saves checkpoints, stops and resumes. This one fits y = 3x - 1.
// Try it:  reins train my-trainer
import * as tf from '@tensorflow/tfjs-core'
import { jit, type Plugin, type Trainer } from 'reins'
import { z } from 'zod'

// Each option can be changed with --set learningRate=0.3, in the form, or under `options` in the config.
const options = z.object({
  learningRate: z.number().positive().default(0.1).describe('Step size of gradient descent'),
})

const array = (shape: number[], values: number[]) => ({ shape, data: Float32Array.from(values) })

const xs = Array.from({ length: 21 }, (_, index) => index / 10 - 1)
const ys = xs.map((x) => 3 * x - 1)
const points = { x: array([xs.length], xs), y: array([ys.length], ys) }

// `jit` compiles this once, so it must be pure: whatever changes between steps is an input.
function descend({ slope, bias, x, y, rate }: Record<'slope' | 'bias' | 'x' | 'y' | 'rate', tf.Tensor>) {
  const lossOf = (slope: tf.Tensor, bias: tf.Tensor) => tf.mean(tf.square(tf.sub(tf.add(tf.mul(x, slope), bias), y)))
  const { value: loss, grads } = tf.valueAndGrads(lossOf)([slope, bias])
  return { loss, weights: { slope: tf.sub(slope, tf.mul(rate, grads[0])), bias: tf.sub(bias, tf.mul(rate, grads[1])) } }
}

const trainer: Trainer<z.infer<typeof options>> = {
  name: 'my-trainer',
  description: 'Fits a line by gradient descent',
  options,
  // Add 'data' to read job.rows, 'environment' and 'rewards' for job.play, or 'model' for job.model.
  uses: [],

  async *train({ options, steps: total = 100, resumed }) {
    const update = jit(descend)
    const rate = array([], [options.learningRate])
    let weights = resumed?.weights ?? { slope: array([], [0]), bias: array([], [0]) }

    for (let step = (resumed?.step ?? 0) + 1; step <= total; step++) {
      const result = await update({ slope: weights.slope, bias: weights.bias, ...points, rate })
      weights = result.weights
      const metrics = { loss: result.loss.data[0], slope: weights.slope.data[0], bias: weights.bias.data[0] }
      // A checkpoint holds all that resuming needs: put an optimiser's moments in `arrays` and the rest in `state`.
      yield { step, total, metrics, checkpoint: () => ({ weights, info: null }) }
    }
  },
}

export default { name: 'my-trainer', trainers: [trainer] } satisfies Plugin
