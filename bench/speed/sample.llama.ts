/** llama.cpp's side of sampling. */
import { readFileSync } from 'node:fs'
import { openLlamaCpp, type Sequence } from '../../test/peers/llama-cpp.ts'
import { inBatches } from './in-batches.ts'
import type { LlamaTask } from './llama-cpp.ts'

/** For each sequence: room for the longest prompt and its reply. */
const CONTEXT = 256

const task: LlamaTask = JSON.parse(readFileSync(process.argv[2], 'utf8'))
const llama = await openLlamaCpp(task.prefix, task.threads)
const model = await llama.loadModel({ modelPath: task.file })
const context = await model.createContext({ sequences: task.batch, contextSize: CONTEXT, threads: task.threads })
const idle = Array.from({ length: task.batch }, () => context.getSequence())

const outcome = await inBatches(task, async (content) => {
  const sequence = idle.pop() as Sequence
  const tokens: number[] = []
  for await (const token of sequence.evaluate(task.encoded[content], { temperature: 0, yieldEogToken: true }))
    if (tokens.push(token) === task.maxTokens || model.isEogToken(token)) break
  await sequence.clearHistory()
  idle.push(sequence)
  return tokens
})
console.log(JSON.stringify({ ...outcome, peakBytes: process.resourceUsage().maxRSS * 1024 }))
