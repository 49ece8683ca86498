/** The graph that samples. It reads prompts and takes steps, for every batch size and length, so the weights are prepacked once. */
import * as tf from '@tensorflow/tfjs-core'
import { mapValues, zeros } from '../../base/arrays.ts'
import type { Tensors } from '../../compute/engine/interface.ts'
import { type ArraysFor, type Jitted, jit } from '../../compute/jit.ts'
import { forward, outputTable, type TransformerInputs } from '../forward/transformer.ts'
import { type Adapter, adapterInputs } from '../weights/adapter.ts'
import type { Network } from '../weights/network.ts'

type Inputs = TransformerInputs & Record<'picks' | 'temperatures' | 'watched', tf.Tensor>
type Outputs = Pick<ReturnType<typeof forward>, 'keys' | 'values'> & Record<'probs' | 'logits', tf.Tensor>

/** For a smaller model, a second copy costs less than idle adapters do. */
const LEAST_TO_SHARE = 3e8

class Step {
  private readonly compiled: Jitted<Inputs, Outputs>
  private blank?: Adapter

  constructor(private readonly network: Network) {
    const { architecture, weights } = network
    function predict(inputs: Inputs, frozen: Tensors): Outputs {
      const { hidden, keys, values } = forward(architecture, inputs, frozen)
      const cooled = tf.div(tf.gather(hidden, inputs.picks), tf.expandDims(inputs.temperatures, 1))
      const table = outputTable(architecture, inputs, frozen)
      const logits = tf.matMul(cooled, table.rows(inputs.watched), false, true)
      return { keys, values, logits, probs: tf.softmax(table.apply(cooled)) }
    }
    this.compiled = jit(predict, weights, { resident: true })
  }

  /** Each graph has its own copy of the weights. So once one with an adapter is needed, the base uses that with zeros. */
  run(adapter: Adapter | undefined, inputs: Omit<ArraysFor<Inputs>, 'loraScale'>): ReturnType<Jitted<Inputs, Outputs>> {
    const { architecture, weights } = this.network
    const isAddedOn = adapter && !Object.keys(adapter.weights).some((name) => name in weights)
    if (isAddedOn && !this.blank && architecture.parameters >= LEAST_TO_SHARE) {
      this.blank = { ...adapter, weights: mapValues(adapter.weights, ({ shape }) => zeros(shape)) }
      this.compiled.dispose()
    }
    return this.compiled({ ...adapterInputs(adapter ?? this.blank), ...inputs })
  }
}

const steps = new WeakMap<Network, Step>()

export function stepOf(network: Network): Step {
  const step = steps.get(network) ?? new Step(network)
  steps.set(network, step)
  return step
}
