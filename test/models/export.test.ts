import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { exportRun } from '../../src/core/app/exporting/folder.ts'
import { unprefixed } from '../../src/core/base/arrays.ts'
import { readSafetensors, writeSafetensors } from '../../src/core/formats/safetensors.ts'
import { loadModel } from '../../src/core/models/weights/load.ts'
import { expectClose, noise, relativeError } from '../compute/support.ts'
import { adapted, nextLogits, recorded } from '../parity/compare.ts'
import { copyOf, DECODERS, expectedFor, readJson } from '../parity/fixtures.ts'
import { reins, temporaryFolder, tinyModel } from '../support/cli.ts'
import { withRun } from './trained.ts'

const ADAPTER = 'adapter_model.safetensors'
const lora = { rank: 2, alpha: 6 }
const infoOf = (architecture: string, kind = 'language-model') => ({
  kind,
  base: tinyModel(architecture),
  revision: null,
  lora,
})
const peftFolder = (architecture: string) => join(expectedFor(architecture), 'adapter')
const loraOf = (architecture: string) =>
  unprefixed('base_model.model.', readSafetensors(join(peftFolder(architecture), ADAPTER)))
const newFolder = () => join(temporaryFolder(), 'new', 'out')
const load = (base: string) => loadModel({ name: base, base })

/** What PEFT wrote for the tiny Llama, with some settings changed. */
function adapterWith(settings: object = {}): string {
  return copyOf(peftFolder('llama'), { 'adapter_config.json': { base_model_name_or_path: tinyModel(), ...settings } })
}

async function expectLogitsOfPeft(folder: string, architecture = 'llama'): Promise<void> {
  const { prompts, arrays } = recorded(expectedFor(architecture))
  expectClose({ logits: await nextLogits(await load(folder), prompts) }, { logits: arrays['logits.adapted'] })
}

describe.each(DECODERS)('a run on %s', (architecture) => {
  const weights = { ...loraOf(architecture), 'value_head.weight': noise('value', [1, 32]) }

  test('exports as the adapter that PEFT would write, without its value head', async () => {
    const { out } = await exportRun(await withRun(infoOf(architecture), weights), 'mine', { out: newFolder() })
    expect(readSafetensors(join(out, ADAPTER))).toEqual(readSafetensors(join(peftFolder(architecture), ADAPTER)))
    const { peft_type, task_type, r, lora_alpha, fan_in_fan_out } = readJson(
      peftFolder(architecture),
      'adapter_config.json',
    )
    expect(readJson(out, 'adapter_config.json')).toMatchObject({ peft_type, task_type, r, lora_alpha, fan_in_fan_out })
    await expectLogitsOfPeft(out, architecture)
  })

  test('exports merged, as a model that stands alone, and leaves the base as it was', async () => {
    const { out } = await exportRun(await withRun(infoOf(architecture), weights), 'mine', {
      out: newFolder(),
      merged: true,
    })
    await expectLogitsOfPeft(out, architecture)
    const [merged, base] = [await load(out), await load(tinyModel(architecture))]
    const { prompts, arrays } = recorded(expectedFor(architecture))
    expectClose({ logits: await nextLogits(base, prompts) }, { logits: arrays['logits.base'] })
    expect(Object.keys(merged.network.weights)).toEqual(Object.keys(base.network.weights))
    const [ours, theirs] = [merged, base].map(({ network }) =>
      network.tokenizer.prompt([{ role: 'user', content: 'Hi' }]),
    )
    expect(ours).toEqual(theirs)
  })
})

test('changed weights of the base itself can be exported only merged', async () => {
  const replaced = { 'model.norm.weight': noise('norm', [32]) }
  const workbench = await withRun(infoOf('llama'), { ...loraOf('llama'), ...replaced })
  await expect(exportRun(workbench, 'mine', { out: newFolder() })).rejects.toThrow(/Add --merged/)
  const { out } = await exportRun(workbench, 'mine', { out: newFolder(), merged: true })
  expect((await load(out)).network.weights['model.norm.weight']).toEqual(replaced['model.norm.weight'])
})

test('a reward model exports as a sequence classifier', async () => {
  const head = noise('score', [1, 32])
  const workbench = await withRun(infoOf('llama', 'reward-model'), { ...loraOf('llama'), 'score.weight': head })
  const { out: adapter } = await exportRun(workbench, 'mine', { out: newFolder() })
  expect(readJson(adapter, 'adapter_config.json')).toMatchObject({ task_type: 'SEQ_CLS', modules_to_save: ['score'] })
  expect(readSafetensors(join(adapter, ADAPTER))['base_model.model.score.weight']).toEqual(head)
  const { out: merged } = await exportRun(workbench, 'mine', { out: newFolder(), merged: true })
  expect(readJson(merged, 'config.json').architectures).toEqual(['LlamaForSequenceClassification'])
  const weights = readSafetensors(join(merged, 'model.safetensors'))
  expect([weights['score.weight'], weights['lm_head.weight']]).toEqual([head, undefined])
})

test('run@best exports the best checkpoint, and nothing that is there is written over', async () => {
  const workbench = await withRun(
    infoOf('llama'),
    loraOf('llama'),
    unprefixed('trained.', recorded(expectedFor('llama')).arrays),
  )
  const out = temporaryFolder()
  expect(await exportRun(workbench, 'mine@best', { out })).toMatchObject({ step: 1 })
  for (const taken of [out, join(out, ADAPTER)])
    await expect(exportRun(workbench, 'mine', { out: taken })).rejects.toThrow(/already in use/)
  await expectLogitsOfPeft(out)
})

test('a run that is not there, or is no language model, is refused', async () => {
  const workbench = await withRun({ states: 64 }, { table: noise('table', [4]) })
  await expect(exportRun(workbench, 'other', { out: newFolder() })).rejects.toThrow(/no run "other".*mine/)
  await expect(exportRun(workbench, 'mine', { out: newFolder() })).rejects.toThrow(/nothing to export/)
})

describe('a PEFT adapter', () => {
  test('loads by its folder, and rsLoRA scales by the root of the rank', async () => {
    await expectLogitsOfPeft(adapterWith({ a_later_setting: null }))
    await expectLogitsOfPeft(adapterWith({ use_rslora: true, lora_alpha: 6 / Math.SQRT2 }))
  })

  test.each<[object, RegExp]>([
    [{ use_dora: true }, /use_dora true.*merge_and_unload/],
    [{ rank_pattern: { q_proj: 4 } }, /rank_pattern/],
    [{ alpha_pattern: { q_proj: 4 } }, /alpha_pattern/],
    [{ init_lora_weights: 'pissa' }, /init_lora_weights "pissa"/],
    [{ a_later_setting: 3 }, /a_later_setting 3/],
    [{ peft_type: 'IA3' }, /peft_type "IA3"/],
    [{ task_type: 'SEQ_CLS' }, /Choose a language model's adapter/],
    [{ base_model_name_or_path: null }, /does not name its model/],
    [{ r: 4 }, /does not fit .* at rank 4/],
    [{ base_model_name_or_path: tinyModel('qwen3') }, /does not fit/],
  ])('with %j is refused', async (settings, message) => {
    await expect(load(adapterWith(settings))).rejects.toThrow(message)
  })

  test('with a tensor too many or too few is refused', async () => {
    const folder = adapterWith()
    const tensors = readSafetensors(join(folder, ADAPTER))
    writeSafetensors(join(folder, ADAPTER), { ...tensors, 'base_model.model.lm_head.weight': noise('head', [320, 32]) })
    await expect(load(folder)).rejects.toThrow(/has the tensor base_model.model.lm_head.weight/)
    writeSafetensors(join(folder, ADAPTER), Object.fromEntries(Object.entries(tensors).slice(1)))
    await expect(load(folder)).rejects.toThrow(/lacks tensors for model.layers.0/)
  })

  test('can start a run, which then exports from the command line', async () => {
    const cwd = temporaryFolder()
    const rows = Array.from({ length: 20 }, (_, at) =>
      JSON.stringify({ prompt: `Say ${at}`, chosen: 'yes', rejected: 'no' }),
    )
    writeFileSync(join(cwd, 'pairs.jsonl'), rows.join('\n'))
    const start = adapterWith()
    writeFileSync(join(start, 'optimizer.pt'), 'large')
    const trained = await reins(['train', 'dpo', '--model', start, '--data', 'pairs.jsonl', '--steps', '1'], { cwd })
    expect(trained.code, trained.stderr).toBe(0)
    expect(readdirSync(join(cwd, '.reins', 'runs', 'dpo', 'start'))).toEqual(['adapter_config.json', ADAPTER])

    const { json } = await reins(['runs', 'export', 'dpo', '--out', 'out', '--json'], { cwd })
    expect(json).toMatchObject({ step: 1, format: 'adapter', base: tinyModel(), out: join(cwd, 'out') })
    expect(readFileSync(join(json.out, 'adapter_config.json'), 'utf8')).toContain('"q_proj"')
    const [before, after] = [await loadModel(adapted(tinyModel(), expectedFor('llama'))), await load(json.out)]
    const name = 'model.layers.1.mlp.up_proj.lora_B.weight'
    const moved = relativeError(after.adapter?.weights[name].data ?? [], before.adapter?.weights[name].data ?? [])
    expect(moved).toBeGreaterThan(0)
    expect(moved).toBeLessThan(0.1)
  })
})
