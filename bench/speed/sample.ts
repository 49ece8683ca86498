/** Greedy replies to the starter prompts, eight at a time, beside transformers' `generate`. */
import { sum } from '../../src/core/base/statistics.ts'
import type { Precision } from '../../src/core/contracts/models.ts'
import { type Bench, type Entry, insist, scaled } from './case.ts'
import { modelFolder } from './model.ts'
import { nodeScript, peerScript } from './sides.ts'
import { chatPrompts } from './text.ts'

/** The first batch is finished before the rest begin, which marks where the steady time starts. */
export type SampleTask = {
  precision: Precision
  model: string
  engine: string
  prompts: string[]
  batch: number
  maxTokens: number
}
export type Replies = { replies: number[][] }

export async function sampleTask(bench: Bench): Promise<SampleTask> {
  const batch = 8
  const prompts = chatPrompts(batch * scaled(bench, 4, 2))
  return {
    model: await modelFolder(bench.model),
    engine: bench.engine,
    prompts,
    batch,
    maxTokens: 128,
    precision: 'fp32',
  }
}

export const sample: Entry<Replies> = async (bench) => {
  const task = await sampleTask(bench)
  return {
    job: `${task.prompts.length} greedy replies of up to ${task.maxTokens} tokens, ${task.batch} at a time`,
    against: 'transformers, fp32',
    step: { name: 'token', warm: 1 },
    ours: () => nodeScript(bench, 'sample.reins.ts', task),
    peer: () => peerScript(bench, 'generate.py', task, { cache: 'dynamic', attention: 'sdpa' }),
    check({ replies }, { replies: theirs }) {
      const differing = replies.filter((tokens, at) => String(tokens) !== String(theirs[at])).length
      insist(differing === 0, `${differing} of ${replies.length} replies differ.`)
      return `All ${sum(replies.map(({ length }) => length))} tokens are the same.`
    },
  }
}
