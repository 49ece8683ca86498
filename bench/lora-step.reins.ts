/** Reins's half of lora-step.ts, through the learner that every trainer uses. */
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { writeSafetensors } from '../src/core/models/safetensors.ts'
import type { Sequence } from '../src/core/models/tokenizer.ts'
import { packagePath } from '../src/core/package.ts'
import { Random } from '../src/core/random.ts'
import { Learner } from '../src/core/training/learner.ts'
import { sftObjective } from '../src/plugins/trainers/sft.ts'
import type { Step, Task } from './lora-step.ts'

const { name, model, steps, rank, alpha, learningRate, folder }: Task = JSON.parse(process.argv[2])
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

const { tokenizer } = learner.network
const lines = readFileSync(packagePath('data', 'prompts.jsonl'), 'utf8').trim().split('\n')
const prompts: string[] = lines.map((line) => JSON.parse(line).prompt)
const text = tokenizer.encode(prompts.join(' '))
const random = new Random(0)

function stretch(length: number): number[] {
  const start = random.integer(text.length - length)
  return text.slice(start, start + length)
}

/** Each stretch of text starts on another token, so that there is no shared prefix to compute only once. */
function denseBatch(): Sequence[] {
  const byFirstToken = new Map<number, number[]>()
  while (byFirstToken.size < 4) {
    const tokens = stretch(129)
    byFirstToken.set(tokens[0], tokens)
  }
  return [...byFirstToken.values()].map((tokens) => ({ tokens, start: 1 }))
}

/** Replies are 20 to 68 tokens long, about as the default model's are to the starter prompts. */
function chatBatch(): Sequence[] {
  return random
    .shuffled(prompts)
    .slice(0, 8)
    .flatMap((content) => {
      const reply = tokenizer.decode(stretch(20 + random.integer(49)))
      return tokenizer.replies([{ role: 'user', content }], [{ role: 'assistant', content: reply }])
    })
}

const batches = Array.from({ length: steps }, name === 'chat' ? chatBatch : denseBatch)
writeFileSync(join(folder, 'batches.json'), JSON.stringify(batches))
writeSafetensors(join(folder, 'adapter.safetensors'), learner.tuning.weights)

const backward = sftObjective(learner)
let step = 0
for await (const _ of createInterface({ input: process.stdin })) {
  const began = performance.now()
  const { loss } = await backward(batches[step].map((sequence) => ({ sequences: [sequence] })))
  learner.update(++step, steps)
  const seconds = (performance.now() - began) / 1000
  console.log(JSON.stringify({ loss, seconds, peakBytes: process.resourceUsage().maxRSS * 1024 } satisfies Step))
}
