/** Sampling in int8 beside llama.cpp in Q8_0, as node-llama-cpp builds it for each kind of processor. */
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { writeInPieces } from '../../src/core/base/files.ts'
import { sum } from '../../src/core/base/statistics.ts'
import { asGguf } from '../../src/core/models/gguf/convert.ts'
import { loadNetwork } from '../../src/core/models/weights/network.ts'
import { installLlamaCpp } from '../../test/peers/llama-cpp.ts'
import { type Entry, insist, scaled } from './case.ts'
import { LARGE_MODEL } from './model.ts'
import { type Replies, type SampleTask, sampleTask } from './sample.ts'
import { nodeScript, scratch } from './sides.ts'

/** `encoded` has each prompt's tokens, by its text. */
export type LlamaTask = SampleTask & {
  prefix: string
  file: string
  threads: number
  encoded: Record<string, number[]>
}

/** Rounding the weights is done once on either side, and is not timed. */
export function besideLlamaCpp(batch: number): Entry<Replies> {
  return async (bench) => {
    const usual = await sampleTask({ ...bench, model: LARGE_MODEL })
    const prompts = usual.prompts.slice(0, batch * scaled(bench, 3, 2))
    const task: SampleTask = { ...usual, prompts, batch, maxTokens: 96, precision: 'int8' }
    const { tokenizer } = await loadNetwork({ base: task.model, precision: 'int8' })
    const encoded = Object.fromEntries(
      prompts.map((content) => [content, tokenizer.prompt([{ role: 'user', content }])]),
    )
    const { pieces } = await asGguf({ name: task.model, base: task.model }, 'q8_0')
    const file = join(scratch(bench), 'model.gguf')
    return {
      job: `${prompts.length} greedy replies of up to ${task.maxTokens} tokens, ${batch} at a time`,
      against: 'llama.cpp, Q8_0',
      step: { name: 'token', warm: 1 },
      ours: () => nodeScript(bench, 'sample.reins.ts', task),
      peer() {
        if (!existsSync(file)) writeInPieces(file, pieces)
        const own: LlamaTask = { ...task, prefix: installLlamaCpp(), file, threads: bench.threads, encoded }
        return nodeScript(bench, 'sample.llama.ts', own)
      },
      // The two round differently, so their replies part at the first close call.
      check({ replies }, { replies: theirs }) {
        const alike = replies.filter((tokens, at) => String(tokens.slice(0, 3)) === String(theirs[at].slice(0, 3)))
        const [count, other] = [replies, theirs].map((each) => sum(each.map(({ length }) => length)))
        const said = `${alike.length} of ${replies.length} replies start alike. They have ${count} tokens, and the peer's ${other}.`
        insist(alike.length >= replies.length / 2 && Math.abs(Math.log(count / other)) < 0.25, said)
        return said
      },
    }
  }
}
