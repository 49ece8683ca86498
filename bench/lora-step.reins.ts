/** Reins's half of lora-step.ts, through the learner that every trainer uses. */
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import * as tf from '@tensorflow/tfjs-core'
import { sum } from '../src/core/evaluation/statistics.ts'
import { writeSafetensors } from '../src/core/models/safetensors.ts'
import { packagePath } from '../src/core/package.ts'
import { Random } from '../src/core/random.ts'
import { Learner } from '../src/core/training/learner.ts'
import type { Result, Task } from './lora-step.ts'

const { model, steps, batchSize, length, rank, alpha, learningRate, folder }: Task = JSON.parse(process.argv[2])
const learner = await Learner.open({
  model: { name: model, base: model },
  options: {
    rank,
    alpha,
    targets: ['all'],
    learningRate,
    schedule: 'constant',
    warmup: 0,
    weightDecay: 0,
    maxGradNorm: 1,
  },
  seed: 0,
  note: () => {},
})

const lines = readFileSync(packagePath('data', 'prompts.jsonl'), 'utf8').trim().split('\n')
const text = learner.network.tokenizer.encode(lines.map((line) => JSON.parse(line).prompt).join(' '))
const random = new Random(0)

/** Each stretch of text starts on another token, since Reins would compute a shared prefix only once. */
function nextBatch(): number[][] {
  const byFirstToken = new Map<number, number[]>()
  while (byFirstToken.size < batchSize) {
    const start = random.integer(text.length - length)
    byFirstToken.set(text[start], text.slice(start, start + length + 1))
  }
  return [...byFirstToken.values()]
}

const batches = Array.from({ length: steps }, nextBatch)
writeFileSync(join(folder, 'batches.json'), JSON.stringify(batches))
writeSafetensors(join(folder, 'adapter.safetensors'), learner.tuning.weights)

const backward = learner.objective((reading) => ({
  loss: tf.div(tf.sum(reading.predict().logProbs), -batchSize * length),
}))
const result: Result = { losses: [], seconds: [], peakBytes: 0 }
for (const [index, batch] of batches.entries()) {
  const began = performance.now()
  const examples = batch.map((tokens) => ({ sequences: [{ tokens, start: 1 }] }))
  const { loss } = await backward(examples, () => ({}))
  learner.update(index + 1, steps)
  result.seconds.push((performance.now() - began) / 1000)
  result.losses.push(sum(loss))
}
console.log(JSON.stringify({ ...result, peakBytes: process.resourceUsage().maxRSS * 1024 }))
