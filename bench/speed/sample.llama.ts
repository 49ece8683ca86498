/** llama.cpp's side of sampling. Its package is installed among the peers, so the little that is used is typed here. */
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { inBatches } from './in-batches.ts'
import type { LlamaTask } from './llama-cpp.ts'

interface Sequence {
  evaluate(tokens: number[], options: object): AsyncIterable<number>
  clearHistory(): Promise<void>
}
interface Model {
  isEogToken(token: number): boolean
  createContext(options: object): Promise<{ getSequence(): Sequence }>
}
interface Library {
  getLlama(options: object): Promise<{ loadModel(options: object): Promise<Model> }>
}

/** For each sequence: room for the longest prompt and its reply. */
const CONTEXT = 256

const task: LlamaTask = JSON.parse(readFileSync(process.argv[2], 'utf8'))
const entry = join(task.prefix, 'node_modules', 'node-llama-cpp', 'dist', 'index.js')
const { getLlama }: Library = await import(pathToFileURL(entry).href)
const llama = await getLlama({ gpu: false, build: 'never', maxThreads: task.threads })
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
