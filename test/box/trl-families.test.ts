import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { shapesIn } from '../../src/core/formats/safetensors.ts'
import { runPeer } from '../peers/python.ts'
import { FAMILIES, foreignModels } from './trl/families.ts'
import { hostedIn, talkTo } from './trl/hosted.ts'
import { trlProject, UNEVEN } from './trl/support.ts'

const folders = await foreignModels(...Object.keys(FAMILIES))
const { models, said } = await hostedIn()
const { train, reins, cwd } = await trlProject()

async function sampledBy(base: string) {
  return (await talkTo(await models.load({ name: base, base }))).map(({ sampled }) => sampled)
}

async function expectGreedyAs(jobs: object[], sampled) {
  const asked = jobs.map((job, at) => ({
    ...job,
    prompts: sampled[at].map(({ prompt }) => prompt),
    counts: sampled[at].map(({ tokens }) => tokens.length),
  }))
  const theirs = JSON.parse(await runPeer('test/peers/greedy.py', JSON.stringify(asked)))
  for (const [at, replies] of sampled.entries())
    expect
      .soft(
        replies.map(({ tokens }) => tokens),
        JSON.stringify(jobs[at]),
      )
      .toEqual(theirs[at])
}

test("with each kind of cache, replies that join and leave a batch are transformers' own", async () => {
  const sampled = []
  for (const folder of Object.values(folders)) sampled.push(await sampledBy(folder))
  await expectGreedyAs(
    Object.values(folders).map((model) => ({ model })),
    sampled,
  )
  expect(said).toContainEqual(expect.stringMatching(/"olmo2" model.*so it runs on the trl backend, in fp32/))
})

test("an adapter of a model that also sees is exported under its checkpoint's names, and applies everywhere", async () => {
  const run = await train('seeing', `sft --steps 8 --no-report --model ${folders.hybrid}`, UNEVEN)
  expect(run.notes).toContainEqual(expect.stringContaining('so it trains on the trl backend'))
  for (const flags of [['adapter'], ['merged', '--merged']])
    expect(await reins('runs', 'export', 'seeing', '--out', ...flags)).toMatchObject({ code: 0 })
  const [adapter, merged] = [join(cwd, 'adapter'), join(cwd, 'merged')]
  const stored = Object.keys(shapesIn(join(folders.hybrid, 'model.safetensors')))
  const layers = Object.keys(shapesIn(join(adapter, 'adapter_model.safetensors')))
  const adapted = layers.map((name) => name.replace(/^base_model\.model\.|\.lora_./g, ''))
  expect(adapted.filter((name) => stored.includes(name))).toHaveLength(layers.length / 2)

  const sampled = await sampledBy(adapter)
  expect(sampled).not.toEqual(await sampledBy(folders.hybrid))
  const jobs = [{ model: folders.hybrid, adapter, whole: true }, { model: folders.hybrid, adapter }, { model: merged }]
  await expectGreedyAs(jobs, [sampled, sampled, sampled])
  expect(JSON.parse(readFileSync(join(merged, 'config.json'), 'utf8')).dtype).toBe('float32')
})

test('a model learns in nf4, and then a reward model of its family scores it, with no export', async () => {
  const model = `--model ${folders.plain} --no-report`
  const run = await train('four', `sft --steps 15 --precision nf4 ${model}`, { ...UNEVEN, processes: 2 })
  expect(run.notes).toContainEqual(expect.stringContaining('2 processes on the CPU, in nf4'))
  expect(run.metrics.loss).toBeLessThan(run.curve('loss')[0] / 2)
  await train('critic', `reward-model --steps 15 ${model}`, UNEVEN)
  const flags = '--env chat --data pairs.jsonl --reward critic --tasks 8 --set maxTokens=16 --precision nf4'
  const { json, stderr } = await reins('eval', folders.plain, 'four', ...flags.split(' '))
  expect(json?.results[1], stderr).toMatchObject({ backend: 'trl', precision: 'nf4', unscored: 0 })
  expect(json.results[1].metrics.kl.mean).toBeGreaterThan(0)
})
