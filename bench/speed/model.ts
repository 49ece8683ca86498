/** What both sides start from. None of this is timed. */
import { execFileSync } from 'node:child_process'
import { dirname, join } from 'node:path'
import { packagePath } from '../../src/core/base/package.ts'
import { openRepository } from '../../src/core/hub/repository.ts'
import type { Bench } from './case.ts'
import { reins, scratch, train, writeRows } from './sides.ts'
import { comparisons } from './text.ts'

export const LARGE_MODEL = 'HuggingFaceTB/SmolLM2-1.7B-Instruct'
export const LORA = { rank: 16, alpha: 32 }
export const TOKENIZER_FILES = ['tokenizer.json', 'tokenizer_config.json', 'chat_template.jinja']

/** Downloads the model if need be, so that neither side asks the hub anything. */
export async function modelFolder(model: string): Promise<string> {
  const repository = await openRepository(model)
  for (const name of [...TOKENIZER_FILES, 'generation_config.json', 'model.safetensors'])
    await repository.optionalFile(name)
  return dirname(await repository.file('config.json'))
}

/** A folder of random weights in a real model's shape, with the tokenizer of the bench's model. */
export function randomModel(bench: Bench, shape: 'smollm2-135m' | 'qwen2.5-0.5b'): string {
  const [writer, folder] = [packagePath('bench', 'speed', 'random-checkpoint.ts'), scratch(bench)]
  // In a process of its own, so that this one does not hold the weights while the sides run.
  execFileSync(process.execPath, [...process.execArgv, writer, shape, folder, bench.model])
  return folder
}

let adapter: Promise<string> | undefined

/**
 * The adapter that Reins draws from the seed, as a PEFT folder. B starts at 0, so the first update leaves A as it
 * was drawn, and the peer takes only A.
 */
export function startingAdapter(bench: Bench): Promise<string> {
  async function draw(): Promise<string> {
    const data = writeRows(bench, [{ prompt: comparisons(1)[0].prompt, completion: 'Yes.' }])
    const model = await modelFolder(bench.model)
    const { workspace, folder } = await train(bench, ['sft', '--model', model, '--data', data, '--steps', '1'], LORA)
    const out = join(scratch(bench), 'adapter')
    await reins(bench, workspace, ['runs', 'export', folder.name, '--out', out])
    return out
  }
  adapter ??= draw()
  return adapter
}
