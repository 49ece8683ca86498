import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { exportRun } from '../../src/core/app/exporting/folder.ts'
import { bytesOf } from '../../src/core/base/arrays.ts'
import { UserError } from '../../src/core/base/errors.ts'
import { readSafetensors, writeSafetensors } from '../../src/core/formats/safetensors.ts'
import { loadModel } from '../../src/core/models/weights/load.ts'
import { noise } from '../compute/support.ts'
import { nextLogits } from '../parity/compare.ts'
import { copyOf, readJson } from '../parity/fixtures.ts'
import { temporaryFolder, tinyModel } from '../support/cli.ts'
import { withRun } from './trained.ts'

const load = (base: string) => loadModel({ name: base, base })

function fileOf(dtype: string, values: Uint16Array | Int8Array): string {
  const header = Buffer.from(
    JSON.stringify({ w: { dtype, shape: [values.length], data_offsets: [0, values.byteLength] } }),
  )
  const file = join(temporaryFolder(), 'model.safetensors')
  writeFileSync(file, Buffer.concat([bytesOf(BigUint64Array.of(BigInt(header.length))), header, bytesOf(values)]))
  return file
}

describe('safetensors', () => {
  test('fp32 comes back as it was written', () => {
    const file = join(temporaryFolder(), 'model.safetensors')
    const weights = { matrix: noise('matrix', [3, 5]), número: noise('scalar', []), none: noise('none', [0]) }
    writeSafetensors(file, weights)
    expect(readSafetensors(file)).toEqual(weights)
  })

  test('fp16 and bf16 are widened exactly, at their extremes too', () => {
    const widened = (dtype: string, bits: number[]) => [
      ...readSafetensors(fileOf(dtype, Uint16Array.from(bits))).w.data,
    ]
    expect(widened('F16', [0x3c00, 0xc100, 0x7bff, 0x0001, 0x8000, 0xfc00, 0x7e00])).toEqual([
      1,
      -2.5,
      65504,
      2 ** -24,
      -0,
      -Infinity,
      Number.NaN,
    ])
    expect(widened('BF16', [0x3f80, 0xc020, 0x7f00, 0x0001])).toEqual([1, -2.5, 2 ** 127, 2 ** -133])
  })

  test('a file that is cut anywhere, or is something else, is refused', () => {
    const whole = readFileSync(join(tinyModel('gpt2'), 'model.safetensors'))
    const file = join(temporaryFolder(), 'model.safetensors')
    for (const bytes of [
      ...[0, 5, 100, whole.length - 1].map((end) => whole.subarray(0, end)),
      'version https://git-lfs.github.com/spec/v1',
    ]) {
      writeFileSync(file, bytes)
      expect(() => readSafetensors(file)).toThrow(/cut short or is not a safetensors file. Delete it/)
    }
  })

  test('quantised weights are refused', () => {
    expect(() => readSafetensors(fileOf('I8', Int8Array.of(1, 2)))).toThrow(/stored as I8.*not a quantised one/)
  })

  test('a sharded model is read whole, and a missing shard is named', async () => {
    expect(Object.keys((await load(tinyModel())).network.weights)).toHaveLength(21)
    const base = copyOf(tinyModel())
    rmSync(join(base, 'model-00002-of-00002.safetensors'))
    await expect(load(base)).rejects.toThrow(/has no model-00002-of-00002.safetensors/)
  })

  test('a missing tensor is named', async () => {
    const base = copyOf(tinyModel('gpt2'), { 'config.json': { n_layer: 3 } })
    await expect(load(base).then((model) => nextLogits(model, [[1]]))).rejects.toThrow(/no tensor "transformer.h.2/)
  })
})

test.each<[string, string, object, RegExp]>([
  ['an unknown architecture', 'llama', { model_type: 'mamba' }, /is a "mamba" model.*Choose one of gpt2, llama.*vLLM/],
  [
    'an unknown kind of rotation',
    'llama',
    { rope_parameters: { rope_type: 'yarn' } },
    /"rope_parameters.rope_type" in its config.json/,
  ],
  ['capped logits', 'gemma3', { final_logit_softcapping: 30 }, /"final_logit_softcapping"/],
  ['a quantised model', 'llama', { quantization_config: { bits: 4 } }, /is quantised/],
  ['an encoder', 'bert', {}, /cannot chat.*--reward classifier/],
  [
    'a scoring model',
    'qwen2',
    { architectures: ['Qwen2ForSequenceClassification'] },
    /scores text and cannot write it/,
  ],
])('%s is refused in one line', async (_, architecture, changes, message) => {
  const error = await load(copyOf(tinyModel(architecture), { 'config.json': changes })).catch((error) => error)
  expect(error).toBeInstanceOf(UserError)
  expect(error.message).toMatch(message)
  expect(error.message).not.toContain('\n')
})

describe.each([
  ['qwen2', 'model.embed_tokens.weight'],
  ['gpt2', 'transformer.wte.weight'],
])('a tied %s', (architecture, embeddings) => {
  const stored = readSafetensors(join(tinyModel(architecture), 'model.safetensors'))
  const { [embeddings]: table, ...body } = stored
  const logitsOf = async (base: string) => nextLogits(await load(base), [[5, 6, 7]])
  function storing(weights: object, tie_word_embeddings = true): string {
    const base = copyOf(tinyModel(architecture), { 'config.json': { tie_word_embeddings } })
    writeSafetensors(join(base, 'model.safetensors'), weights)
    return base
  }

  test('keeps a stored head that differs, and exports it untied', async () => {
    const weights = { ...stored, 'lm_head.weight': noise('head', table.shape) }
    const [base, untied] = [storing(weights), await logitsOf(storing(weights, false))]
    expect(await logitsOf(base)).toEqual(untied)
    const workbench = await withRun({ kind: 'language-model', base, revision: null, lora: null }, {})
    const { out } = await exportRun(workbench, 'mine', { out: temporaryFolder(), merged: true })
    expect(readJson(out, 'config.json').tie_word_embeddings).toBe(false)
    expect(await logitsOf(out)).toEqual(untied)
  })

  test('holds one matrix if the head is a copy, or is all that is stored', async () => {
    for (const rest of [stored, body])
      expect((await load(storing({ ...rest, 'lm_head.weight': table }))).network.weights).toEqual(stored)
  })
})
