import { readdirSync, statSync, truncateSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test, vi } from 'vitest'
import { cosine, divergence, readingOf, startedAdapter } from '../../bench/precision/compare.ts'
import { Random } from '../../src/core/base/random.ts'
import { toBfloat16, toInt8 } from '../../src/core/compute/quantise.ts'
import { loadCompact } from '../../src/core/models/weights/compact.ts'
import { loadNetwork } from '../../src/core/models/weights/network.ts'
import { fittingPrecision } from '../../src/core/models/weights/precision.ts'
import { reins, temporaryFolder, tinyModel } from '../support/cli.ts'

const cache = temporaryFolder()
vi.stubEnv('REINS_CACHE', cache)
const random = new Random(1)
const sequences = [20, 33].map((length) => ({ tokens: Array.from({ length }, () => random.integer(90)), start: 4 }))

describe.each(['llama', 'gpt2', 'gemma3', 'lfm2'])('%s', (family) => {
  test('reads and learns nearly as in fp32, and the count of its parameters is close', async () => {
    const base = tinyModel(family)
    const exact = await loadNetwork({ base, precision: 'fp32' })
    const adapter = startedAdapter(exact, new Random(0))
    const expected = await readingOf(exact, adapter, sequences)
    for (const precision of ['bf16', 'int8']) {
      const network = await loadNetwork({ base, precision })
      const { probs, gradients } = await readingOf(network, adapter, sequences)
      expect(divergence(expected.probs, probs)).toBeLessThan(0.01)
      expect(cosine(expected.gradients, gradients)).toBeGreaterThan(0.97)
      expect(network.weights[`${network.architecture.linears[0]}.weight`].data).toHaveLength(0)
    }
    const count = Object.values(exact.weights).reduce((total, { data }) => total + data.length, 0)
    expect(exact.architecture.parameters / count).toBeCloseTo(1, 1)
  })
})

test('rounded weights are kept, and a file that was cut short is made again', async () => {
  const { architecture } = await loadNetwork({ base: tinyModel('gpt2') })
  const files = [join(tinyModel('gpt2'), 'model.safetensors')]
  const source = { name: 'kept', identity: 'one', files, architecture, precision: 'int8' }
  const rounded = async (changes = {}) => {
    const onActivity = vi.fn()
    await loadCompact({ ...source, ...changes }, onActivity)
    return Math.max(0, onActivity.mock.calls.length - 1)
  }
  const all = await rounded()
  expect(all).toBeGreaterThan(10)
  expect(await rounded()).toBe(0)
  const folder = join(
    cache,
    'weights',
    readdirSync(join(cache, 'weights')).find((name) => name.startsWith('kept')),
  )
  const file = join(folder, readdirSync(folder)[0])
  truncateSync(file, statSync(file).size - 1)
  expect(await rounded()).toBe(1)
  expect(await rounded({ identity: 'other weights' })).toBe(all)
})

test('bf16 rounds to the nearest, and int8 keeps a row of zeros and shows a NaN', () => {
  expect([...toBfloat16(Float32Array.of(1, 1 + 2 ** -8, 1 + 3 * 2 ** -8, -2))]).toEqual([
    0x3f80, 0x3f80, 0x3f82, 0xc000,
  ])
  const { scales } = toInt8({ shape: [2, 2], data: Float32Array.of(0, 0, 1, Number.NaN) }, false)
  expect([...scales]).toEqual([0, Number.NaN])
})

test('auto keeps fp32 where it fits with ease, and what cannot fit is refused with a way out', () => {
  const choose = (parameters, gigabytes, asked = 'auto', engine = 'onnx-cpu') =>
    fittingPrecision('big', parameters, { engine, asked, memory: gigabytes * 1e9 })
  expect([choose(135e6, 8), choose(1.7e9, 16), choose(1.7e9, 64)]).toEqual(['fp32', 'int8', 'fp32'])
  expect(choose(1.7e9, 16, 'auto', 'onnx-cuda')).toBe('fp32')
  expect(() => choose(1.7e9, 8, 'fp32')).toThrow('14.0 GB in fp32, and this machine has 8.0 GB. With --precision int8')
  expect(() => choose(70e9, 16)).toThrow('reins engine install trl')
  expect(() => choose(135e6, 8, 'int8', 'onnx-cuda')).toThrow('onnx-cuda computes only in fp32')
})

test("in int8, PPO's first ratio is 1", async () => {
  const settings = ['prompts=3', 'samples=2', 'maxTokens=12', 'validations=0'].flatMap((each) => ['--set', each])
  const line = ['train', 'ppo', '--model', tinyModel(), '--env', 'chat', '--steps', '1', '--no-report', ...settings]
  const { json } = await reins([...line, '--precision', 'int8', '--json'], {
    cwd: temporaryFolder(),
    env: { REINS_CACHE: cache },
  })
  expect(json.metrics['ratio/max_error']).toBeLessThan(1e-4)
})

test('a run learns in int8 and keeps its precision, an evaluation shows its own, and all weights need fp32', async () => {
  const rows = ['a', 'b', 'c', 'd'].map((prompt) => JSON.stringify({ prompt, completion: 'yes' })).join('\n')
  const place = { cwd: temporaryFolder({ 'rows.jsonl': rows }), env: { REINS_CACHE: cache } }
  const train = (...more) =>
    reins(
      ['train', 'sft', '--model', tinyModel(), '--data', 'rows.jsonl', '--no-report', '--precision', 'int8', ...more],
      place,
    )
  await train('--steps', '20', '--set', 'learningRate=0.02')
  const { json } = await reins(['runs', 'show', 'sft', '--curves', '--json'], place)
  expect(json.model.precision).toBe('int8')
  expect(json.metrics.loss).toBeLessThan(0.6 * json.curves.loss.values[0])

  const evaluation = ['eval', 'sft', '--env', 'chat', '--tasks', '2', '--set', 'maxTokens=4']
  expect((await reins([...evaluation, '--precision', 'bf16'], place)).stdout).toContain('Computed in bf16.')
  expect((await train('--set', 'allWeights=true')).stderr).toContain('Leave out --precision int8')
})
