/** What one part of the GPU check runs its programs in. They share its time limit. */
import { existsSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { packagePath } from '../../src/core/base/package.ts'
import { runProgram } from '../../src/core/base/run-program.ts'
import { comparisons } from '../speed/text.ts'

const LIMIT_MS = 9.5 * 60_000

const llama = (width: number, inner: number, layers: number, heads: number, keyHeads: number) => ({
  ...{ model_type: 'llama', vocab_size: 49_152, tie_word_embeddings: true, max_position_embeddings: 8192 },
  ...{ hidden_size: width, intermediate_size: inner, num_hidden_layers: layers },
  ...{ num_attention_heads: heads, num_key_value_heads: keyHeads, dtype: 'bfloat16' },
})

/** Those of SmolLM2 and of Qwen2.5-7B. */
const SHAPES = {
  tiny: { ...llama(64, 128, 2, 4, 2), vocab_size: 2048 },
  '135m': llama(576, 1536, 30, 9, 3),
  '1.7b': llama(2048, 8192, 24, 32, 32),
  '7b': { ...llama(3584, 18_944, 28, 28, 4), model_type: 'qwen2', vocab_size: 152_064, tie_word_embeddings: false },
}
export type Shape = keyof typeof SHAPES

export class Box {
  private readonly deadline = Date.now() + LIMIT_MS
  private readonly cwd: string

  constructor(readonly flags: { python: string; from?: string; scratch: string; rehearse?: boolean }) {
    this.cwd = mkdtempSync(join(flags.scratch, 'part-'))
    const lines = comparisons(32).map((row) => `${JSON.stringify(row)}\n`)
    writeFileSync(join(this.cwd, 'pairs.jsonl'), lines.join(''))
  }

  run(command: string[], cwd = packagePath()): Promise<string> {
    const { python, scratch, rehearse } = this.flags
    const env = {
      ...{ ...process.env, HF_HUB_OFFLINE: '1', REINS_PEERS: python, REINS_HOME: join(scratch, 'home') },
      ...(rehearse && { CUDA_VISIBLE_DEVICES: '' }),
    }
    const late = 'If it says nothing, it ran out of time.'
    return runProgram(command, late, { cwd, env, timeout: Math.max(1, this.deadline - Date.now()) })
  }

  async reins<Printed>(...args: string[]): Promise<Printed> {
    return JSON.parse(await this.run([process.execPath, packagePath('dist', 'reins.js'), ...args, '--json'], this.cwd))
  }

  /** It is written once, by whichever part needs it first. */
  async model(wanted: Shape): Promise<string> {
    const shape = this.flags.rehearse ? 'tiny' : wanted
    const [folder, draft] = [join(this.flags.scratch, shape), join(this.cwd, shape)]
    if (existsSync(folder)) return folder
    const donor = packagePath('test', 'fixtures', 'models', 'llama')
    await this.run([this.flags.python, 'test/peers/random_model.py', donor, JSON.stringify({ [draft]: SHAPES[shape] })])
    renameSync(draft, folder)
    return folder
  }

  /** A run outlives the command that follows it, and its checkpoints are large. */
  async close(run: string): Promise<void> {
    const stop = [
      process.execPath,
      packagePath('dist', 'reins.js'),
      'runs',
      'stop',
      run,
      '--force',
      '--workspace',
      this.cwd,
    ]
    await runProgram(stop, '', { cwd: this.cwd, env: process.env }).catch(() => {})
    rmSync(this.cwd, { recursive: true, force: true })
  }

  get folder(): string {
    return this.cwd
  }
}
