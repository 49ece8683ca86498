import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { runEvaluation } from '../../src/core/app/evaluation/saved.ts'
import { exportRun } from '../../src/core/app/exporting/folder.ts'
import { exportGguf } from '../../src/core/app/exporting/gguf.ts'
import type { Workbench } from '../../src/core/app/workbench.ts'
import type { Weights } from '../../src/core/base/arrays.ts'
import { keepSecret } from '../../src/core/base/secrets.ts'
import { ggufPieces } from '../../src/core/formats/gguf.ts'
import { RunFolder } from '../../src/core/store/runs/folder.ts'
import type { Report } from '../../src/core/store/runs/report.ts'
import { noise } from '../compute/support.ts'
import { reins, temporaryFolder, tinyModel } from '../support/cli.ts'
import { BYTES, changed, GEMMA } from './gguf-models.ts'
import { respecify, withRun } from './trained.ts'

const infoOf = (base: string, kind = 'language-model') => ({ kind, base, revision: null, lora: null })
const runOn = (base = tinyModel(), weights: Weights = {}) => withRun(infoOf(base), weights)

async function exported(workbench: Workbench, reference = 'mine') {
  const result = await exportGguf(workbench, reference, { out: join(temporaryFolder(), 'mine.gguf') })
  return { ...result, modelfile: readFileSync(result.modelfile, 'utf8'), card: readFileSync(result.card, 'utf8') }
}

async function expectRefusal(workbench: Workbench, message: RegExp): Promise<void> {
  const folder = temporaryFolder()
  await expect(exportGguf(workbench, 'mine', { out: join(folder, 'mine.gguf') })).rejects.toThrow(message)
  expect(readdirSync(folder)).toEqual([])
}

test('f16 rounds to the nearest, and to the even one at a tie', () => {
  const cases = [
    [1, 0x3c00],
    [-2, 0xc000],
    [65_504, 0x7bff],
    [1 + 2 ** -11, 0x3c00],
    [1 + 3 * 2 ** -11, 0x3c02],
    [2 - 2 ** -12, 0x4000],
    [2 ** -14 - 2 ** -26, 0x400],
    [2 ** -24, 1],
    [2 ** -25, 0],
    [1.5 * 2 ** -25, 1],
    [1e-20, 0],
  ]
  const array = { shape: [cases.length], data: Float32Array.from(cases, ([value]) => value) }
  const [, , bytes] = ggufPieces({}, [{ name: 'x', type: 'f16', array }])
  expect([...new Uint16Array(bytes.buffer)]).toEqual(cases.map(([, bits]) => bits))
})

describe('no GGUF is written', () => {
  const llama = (changes: Parameters<typeof changed>[1]) => () => changed('llama', changes)
  const gemma = (config: object) => () => changed('gemma3', { config: { ...GEMMA, ...config } })
  const rope = { rope_type: 'llama3', factor: 8 }
  const stripping = [{ id: 2, content: '<|end|>', special: true, rstrip: true }]

  test.each<[string, () => string]>([
    ['have no RoPE', () => tinyModel('smollm3')],
    ['have a sliding window', () => tinyModel('qwen2')],
    ['query_pre_attn_scalar', () => tinyModel('gemma3')],
    ['have a sliding window', gemma({ layer_types: Array(6).fill('sliding_attention') })],
    ['RoPE of its sliding', gemma({ rope_parameters: { full_attention: {}, sliding_attention: { rope_theta: 50 } } })],
    ['its bias model.layers.0.conv', () => tinyModel('lfm2')],
    ['RoPE scaling', () => changed('qwen3', { config: { rope_parameters: rope } })],
    ['head_dim', () => changed('qwen2', { config: { head_dim: 4 } })],
    ['activation, relu', llama({ config: { hidden_act: 'relu' } })],
    ['splits text', llama({ tokenizer: { pre_tokenizer: BYTES } })],
    ['splits text', llama({ tokenizer: { normalizer: { type: 'Lowercase' } } })],
    ['spaces around', llama({ tokenizer: { added_tokens: stripping } })],
    ['4 stop tokens', llama({ generation: { eos_token_id: [0, 1, 2, 3] } })],
    ['"phi3" model', llama({ config: { model_type: 'phi3' } })],
  ])('of a model that llama.cpp would get wrong: %s', async (why, base) => {
    await expectRefusal(await runOn(base()), new RegExp(`${why}.*--merged`))
  })

  test('of a reward model, a small policy or a prompt for an endpoint', async () => {
    await expectRefusal(await withRun(infoOf(tinyModel(), 'reward-model'), {}), /reward model.*a folder/)
    await expectRefusal(await withRun({ states: 64 }, {}), /did not train a language model/)
    const prompt = await withRun({ text: 'Say Ahoy.' }, {})
    respecify(prompt, { trainer: 'prompt', model: { name: 'paid', base: 'large', endpoint: 'paid' } })
    await expectRefusal(prompt, /endpoint.*\.txt/)
  })

  test('or left half written, if a weight does not fit 16 bits', async () => {
    const head = noise('head', [320, 32])
    head.data[5] = 65_520
    await expectRefusal(await runOn(tinyModel(), { 'lm_head.weight': head }), /too large for 16 bits/)
  })

  test.each(['mine.gguf', 'mine.Modelfile', 'mine.md'])('over %s, even a link to nothing', async (name) => {
    const [withFile, withLink] = [temporaryFolder({ [name]: 'kept' }), temporaryFolder()]
    symlinkSync('gone', join(withLink, name))
    for (const folder of [withFile, withLink]) {
      await expect(exportGguf(await runOn(), 'mine', { out: join(folder, 'mine.gguf') })).rejects.toThrow(
        `${name} is already`,
      )
      expect(readdirSync(folder)).toEqual([name])
    }
    expect(readFileSync(join(withFile, name), 'utf8')).toBe('kept')
  })

  test('if a name is taken during the writing', async () => {
    const folder = temporaryFolder()
    const onActivity = () => writeFileSync(join(folder, 'mine.md'), 'kept')
    const writing = exportGguf({ ...(await runOn()), onActivity }, 'mine', { out: join(folder, 'mine.gguf') })
    await expect(writing).rejects.toThrow('mine.md is already')
    expect(readdirSync(folder)).toEqual(['mine.md'])
  })
})

describe('the Modelfile', () => {
  async function withSystem(system: string, base?: string) {
    const workbench = await runOn(base)
    respecify(workbench, { environment: 'chat', settings: { 'chat.system': system } })
    return exported(workbench)
  }

  test('has the stops and the system prompt, as it is', async () => {
    const system = 'Quote """so""", or\nFROM "so"'
    expect(await withSystem(system, tinyModel('gpt2'))).toMatchObject({
      modelfile: `FROM "./mine.gguf"\nPARAMETER stop "<|end|>"\nPARAMETER stop """\nHuman:"""\nSYSTEM """${system}"""\n`,
      notes: [],
    })
  })

  test('does not let the prompt end its own quotes, and says so', async () => {
    const { modelfile, notes } = await withSystem('Read: """ \r\nADAPTER x\n"""')
    expect(modelfile).toContain(`SYSTEM """Read: ''' \r\nADAPTER x\n'''"""\n`)
    expect(notes).toEqual([expect.stringContaining("'''")])
  })

  test("of a learned prompt has that, over the run's model", async () => {
    const workbench = await withRun({ text: 'Say Ahoy.' }, {})
    respecify(workbench, { trainer: 'prompt', model: { name: 'tiny', base: tinyModel() } })
    const { modelfile, out } = await exported(workbench)
    expect(modelfile).toContain('SYSTEM """Say Ahoy."""')
    expect(readFileSync(out).equals(readFileSync((await exported(await runOn())).out))).toBe(true)
  })
})

describe('the model card', () => {
  const example = { prompt: 'A private row', before: 'A private row', after: 'A private row' }

  async function reported(split: string): Promise<Workbench> {
    const workbench = await withRun(infoOf(tinyModel()), {}, {})
    const difference = { mean: 0.25, low: 0.1, high: 0.4 }
    const report: Report = {
      verdict: 'better',
      summary: 'It worked.',
      figure: { metric: 'f1', baseline: tinyModel(), before: 0.5, after: 0.75, difference, split, tasks: 40 },
      notes: ['It failed on: A private row'],
      examples: [example],
      general: { asked: 20, before: 15, after: 14, isWorse: false, lost: example },
      next: { text: '', command: '' },
    }
    const folder = new RunFolder(workbench.workspace, 'mine')
    writeFileSync(folder.report, JSON.stringify(report))
    for (const step of [1, 2]) folder.record({ type: 'progress', step, total: 2, metrics: { loss: 3 / step } })
    folder.record({ type: 'report' })
    return workbench
  }

  test("has the report's figures and none of its rows, for the step that was measured alone", async () => {
    const workbench = await reported('test')
    const { card } = await exported(workbench)
    expect(card).toContain('On 40 tasks of the `test` split, `f1` was 0.750, against 0.500 for `llama`.')
    expect(card).toContain('+0.250 [0.100, 0.400]. It beats')
    expect(card).not.toMatch(/private row|Nothing was measured/)
    const earlier = (await exported(workbench, 'mine@1')).card
    expect(earlier).toMatch(/Nothing was measured on held-out data[\s\S]*`loss`: 3.00 at step 1/)
    expect(earlier).not.toContain('0.750')
  })

  test('has the latest evaluation of that checkpoint', async () => {
    const workbench = await runOn()
    const request = { environment: 'chat', tasks: 2, settings: { maxTokens: 2 }, rewards: ['brevity'] }
    await runEvaluation(workbench, [tinyModel(), 'mine'], request)
    const { card } = await exported(workbench)
    expect(card).toMatch(/An evaluation on the `test` split of `chat`[\s\S]*- `mine`: .* in 2 episodes, and .* against/)
    expect(card).not.toContain('Nothing was measured')
  })

  test('does not pass training rows off as held out', async () => {
    const { card } = await exported(await reported('train'))
    expect(card).toContain('Nothing was measured on held-out data.')
    expect(card).not.toContain('beats')
  })

  test('has no keys or folders, and keeps text as text', async () => {
    const [key, other] = ['sk-card-9f8e7d6c5b4a3210', 'sk-unknown-0a1b2c3d4e5f']
    keepSecret(key)
    const cwd = join(temporaryFolder(), 'Ann Lee')
    mkdirSync(cwd)
    const workbench = await runOn()
    const settings = {
      'chat.system': `/no_think\n\`\`\`\n# Read ${cwd}/notes.md and/or /srv/team/rules.md`,
      'judge.url': 'https://ann:hunter2@example.com/v1?key=hunter2',
      'judge.apiKey': other,
      'agent.command': 'PASS=hunter2 ./agent --password opensesame',
      'judge.files': ['C:\\Users\\Ann Lee\\rubric.txt', '~/private/more.txt'],
    }
    const data = [join(cwd, 'rows.jsonl'), '`<b>\n# big']
    respecify(workbench, { cwd, data, settings, trainer: 'sft', options: { learningRate: 0.001 } })
    const { root } = new RunFolder(workbench.workspace, 'mine')
    writeFileSync(join(root, 'run.json'), readFileSync(join(root, 'run.json'), 'utf8').replace('"sft"', `"sft ${key}"`))

    const { out } = await exportRun(workbench, 'mine', { out: temporaryFolder(), merged: true })
    const card = readFileSync(join(out, 'README.md'), 'utf8')
    expect(card).toMatch(/^---\nlibrary_name: "transformers"\ntags: \["reins"\]\n---\n/)
    expect(card).toContain('- Base model: `llama`\n- Trainer: `sft [key]`\n- Data: `rows.jsonl`, `` `<b> # big ``\n')
    expect(JSON.parse(card.split(/^```.*$/m)[1])).toEqual({
      learningRate: 0.001,
      'chat.system': '/no_think\n```\n# Read notes.md and/or rules.md',
      'judge.url': 'https://example.com/v1',
      'judge.apiKey': '[key]',
      'judge.files': ['rubric.txt', 'more.txt'],
    })
  })
})

test('the command writes a GGUF by its name, and --quantize asks for one', async () => {
  const { workspace } = await runOn()
  const cwd = temporaryFolder()
  const command = (line: string) =>
    reins(['runs', 'export', 'mine', '--workspace', workspace.root, ...line.split(' ')], { cwd })
  expect((await command('--out folder --quantize q8_0')).stderr).toContain('End --out in .gguf')
  expect((await command('--out mine.gguf --quantize q8_0 --json')).json).toMatchObject({
    format: 'gguf',
    quantize: 'q8_0',
  })
  expect(readdirSync(cwd)).toEqual(['mine.Modelfile', 'mine.gguf', 'mine.md'])
})
