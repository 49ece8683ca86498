import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { frontierOf } from '../../src/core/app/evaluation/divergence.ts'
import { evaluate } from '../../src/core/app/evaluation/evaluate.ts'
import { saveEvaluation } from '../../src/core/app/evaluation/saved.ts'
import { clusteredShare, meanInterval, proportionInterval } from '../../src/core/base/statistics.ts'
import type { Environment } from '../../src/core/contracts/index.ts'
import { reins, tinyModel } from '../support/cli.ts'
import { tinyProject, tinyWorkbench } from '../support/workbench.ts'

const near = (mean: number, low: number, high: number) => ({
  mean: expect.closeTo(mean, 3),
  low: expect.closeTo(low, 3),
  high: expect.closeTo(high, 3),
})

test("intervals are Student's and Wilson's, and widen for outcomes that come in clusters", () => {
  // t at 97.5% is 4.303 for 2 degrees of freedom and 2.262 for 9.
  expect(meanInterval([1, 2, 3])).toEqual(near(2, 2 - 2.4841, 2 + 2.4841))
  expect(meanInterval([1, 2, 3, 4, 5, 6, 7, 8, 9, 10])).toEqual(near(5.5, 5.5 - 2.1659, 5.5 + 2.1659))
  expect(proportionInterval(8, 10)).toEqual(near(0.8, 0.4902, 0.9433))
  const together = clusteredShare(Array.from({ length: 10 }, (_, cluster) => new Array(10).fill(cluster % 2)))
  expect(together).toEqual(near(0.5, proportionInterval(4.5, 9).low, proportionInterval(4.5, 9).high))
})

test('the frontier holds the policies that nothing beats on both reward and KL', () => {
  const results = [
    ['start', 0, 0],
    ['a', 1, 0.5],
    ['b', 2, 0.4],
    ['c', 3, 0.9],
  ].map(([policy, kl, reward]) => ({ policy, metrics: { kl: { mean: kl }, reward: { mean: reward } } }))
  expect(
    frontierOf(results)
      .filter(({ optimal }) => optimal)
      .map(({ policy }) => policy),
  ).toEqual(['start', 'a', 'c'])
})

const says =
  (answer: (id: number) => string, finish = 'stop') =>
  (task) => ({
    reply: async () => ({ message: { role: 'assistant', content: answer(Number(task.id)) }, finish }),
  })

const quiz: Environment = {
  name: 'quiz',
  roles: { pupil: { kind: 'chat' } },
  rewards: ['brevity'],
  metrics: ['polite'],
  baselines: {
    wordy: says((id) => Array.from({ length: 30 + id }, (_, word) => `w${word}`).join(' ')),
    terse: says((id) => `Please: ${id} <script>alert(1)</script>`),
    collapsed: says((id) => (id < 2 ? '' : 'Yes.')),
    looping: says(() => 'and on and on '.repeat(50), 'length'),
    flaky: says((id) => (id < 3 ? JSON.parse('{') : `Fine ${id}`)),
  },
  tasks: () => Array.from({ length: 10 }, (_, id) => ({ id: String(id), prompt: `<img src=x> ${id}` })),
  run: async ({ prompt }, stage) => ({ polite: (await stage.chat('pupil')(prompt)).startsWith('Please') }),
}

test('policies are compared task by task, with failure modes, failed episodes and blind votes counted', async () => {
  const workbench = await tinyWorkbench({ environments: [quiz] })
  const shown = ['terse', 'wordy'].map((model) => ({ model, text: model, finish: 'stop' }))
  for (const [index, verdict] of ['a', 'a', 'a', 'b', 'tie'].entries()) {
    const prompt = [{ role: 'user', content: `Question ${index}` }]
    workbench.workspace.feedback.vote({ environment: 'quiz', role: 'pupil', prompt, shown, verdict })
  }

  const evaluation = await evaluate(workbench, Object.keys(quiz.baselines), {
    environment: 'quiz',
    split: 'test',
    tasks: 10,
  })
  const [wordy, terse, collapsed, looping, flaky] = evaluation.results
  expect(wordy.differences).toBeUndefined()
  expect(terse.differences.reward).toEqual(meanInterval(Array.from({ length: 10 }, (_, id) => 1 - 15 / (30 + id))))
  expect(terse).toMatchObject({
    metrics: { polite: { mean: 1 } },
    winRates: { reward: { mean: 1, n: 10 }, votes: { mean: 0.75, n: 4 } },
  })
  expect(collapsed.metrics).toMatchObject({ empty: { mean: 0.2 }, duplicate: { mean: 0.7 }, length_creep: { mean: 0 } })
  expect(looping.metrics).toMatchObject({ repetitive: { mean: 1 }, unfinished: { mean: 1 }, length_creep: { mean: 1 } })
  expect(flaky).toMatchObject({ n: 10, failed: 3, metrics: { reward: { mean: 0.7 } }, winRates: { reward: { n: 10 } } })

  const page = readFileSync(saveEvaluation(workbench.workspace, evaluation).report, 'utf8')
  expect(page).toContain('&#60;script&#62;alert(1)')
  expect(page).not.toMatch(/<(script|img|link)|https?:/)
})

test('compare trains three algorithms on one budget, and asking again goes on with the same runs', async () => {
  const place = tinyProject()
  const args = [
    'compare',
    '--env',
    'chat',
    '--reward',
    'regex',
    '--steps',
    '16',
    '--points',
    '2',
    '--samples',
    '4',
    '--html',
    'page.html',
    '--json',
  ]
  const settings = [
    'regex.pattern=^[a-z ]',
    'maxTokens=2',
    'samples=12',
    'temperature=0.3',
    'learningRate=0.01',
    'ppo.beta=0.001',
  ].flatMap((text) => ['--set', text])
  const { json } = await reins([...args, ...settings], place)
  const [start, ...trained] = json.results
  expect(json.results.map(({ policy }) => policy)).toEqual([
    tinyModel(),
    ...['ppo', 'grpo', 'dpo'].flatMap((name) => [`compare-${name}@8`, `compare-${name}@16`]),
  ])
  expect(start.metrics.kl.mean).toBe(0)
  for (const { differences, metrics } of trained)
    expect(Math.min(differences.reward.low, metrics.kl.low)).toBeGreaterThan(0)
  expect(readFileSync(join(place.cwd, 'page.html'), 'utf8')).toMatch(
    /Reward against KL[\s\S]*<circle[\s\S]*Training curves[\s\S]*Cases/,
  )

  expect((await reins([...args, ...settings], place)).json.results).toEqual(json.results)
  // A run from before an option existed is still the one that was asked for.
  const older = join(place.cwd, '.reins', 'runs', 'compare-dpo', 'run.json')
  writeFileSync(older, readFileSync(older, 'utf8').replace('"sftWeight": 0,', ''))
  rmSync(join(place.cwd, '.reins', 'recipes'), { recursive: true })
  expect((await reins([...args, ...settings], place)).json.results).toEqual(json.results)
  expect((await reins([...args, ...settings, '--set', 'ppo.samples=2'], place)).stderr).toMatch(/same budget/)
  expect((await reins([...args, ...settings, '--set', 'rank=2'], place)).stderr).toMatch(/exists with other settings/)
})

test('a trained reward model works as a reward by its name', async () => {
  const place = tinyProject()
  const rows = Array.from({ length: 20 }, (_, n) =>
    JSON.stringify({ prompt: `Q${n}`, chosen: 'blue sky', rejected: 'zzq' }),
  )
  writeFileSync(join(place.cwd, 'pairs.jsonl'), rows.join('\n'))
  await reins(
    [
      'train',
      'reward-model',
      '--data',
      'pairs.jsonl',
      '--name',
      'taste',
      '--steps',
      '10',
      '--set',
      'learningRate=0.01',
    ],
    place,
  )

  const fixed = { ...quiz, baselines: { bad: says(() => 'zzq'), good: says(() => 'blue sky') } }
  const workbench = await tinyWorkbench({ environments: [fixed] }, place)
  const { results } = await evaluate(workbench, ['bad', 'good'], {
    environment: 'quiz',
    split: 'test',
    tasks: 10,
    rewards: ['taste'],
  })
  expect(results[1].differences.reward.low).toBeGreaterThan(0)
  expect((await reins(['play', 'chat', '--policy', 'taste'], place)).stderr).toMatch(/did not train a language model/)
})
