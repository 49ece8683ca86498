/** Reins's side of the sample case, through the policy that every command and trainer samples from. */
import { readFileSync } from 'node:fs'
import { selectEngine } from '../../src/core/compute/engines.ts'
import { inProcessModels } from '../../src/core/models/local-models.ts'
import { inBatches } from './in-batches.ts'
import type { SampleTask } from './sample.ts'

const task: SampleTask = JSON.parse(readFileSync(process.argv[2], 'utf8'))
selectEngine(task.engine)
const policy = await inProcessModels(() => {}).load({ name: 'timed', base: task.model, precision: task.precision })
const decoding = { temperature: 0, topP: 1, maxTokens: task.maxTokens }

const outcome = await inBatches(task, async (content) => {
  const reply = await policy.reply?.({ messages: [{ role: 'user', content }], decoding, seed: 0 })
  return reply?.sampled?.tokens ?? []
})
console.log(JSON.stringify({ ...outcome, peakBytes: process.resourceUsage().maxRSS * 1024 }))
