import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { Experiment, f1Of } from '../../bench/chunks/folds.ts'
import { generateDataset } from '../../src/core/app/playing/generate.ts'
import { scoringSetupOf } from '../../src/core/app/runs/job/job.ts'
import { scoredSessions } from '../../src/core/app/runs/job/sessions.ts'
import { LiveSession } from '../../src/core/app/sessions/live.ts'
import { ratablesOf, rateTurn } from '../../src/core/app/sessions/rate.ts'
import { loadRows } from '../../src/core/data/catalog.ts'
import { exportDataset } from '../../src/core/data/export.ts'
import { feedbackRows } from '../../src/core/data/feedback.ts'
import { evidenceIn } from '../../src/core/data/questions.ts'
import { starterRows } from '../../src/plugins/environments/chunks/questions.ts'
import { sessionExamples } from '../../src/plugins/environments/chunks/training/examples.ts'
import { until } from '../sessions/support.ts'
import { reins, temporaryFolder } from '../support/cli.ts'
import { openApp, said, scriptedWorkbench } from '../support/terminal-app.tsx'
import { play, settingsOf } from './support.ts'

const scripted = (reply = () => said('An answer.')) => scriptedWorkbench(reply)
const FILES = {
  'boiler.md': 'The boiler stands in the cellar, behind the second door, and is serviced by the landlord every autumn.',
  'heat.md': 'To get more heat from the boiler, turn the red dial in the hall clockwise and wait about ten minutes.',
  'tea.md': 'Tea is served in the kitchen at four, with biscuits from the corner shop and milk from the dairy.',
}

test('the selector learns from 60 questions, and three do not make it worse', async () => {
  const workbench = await scripted()
  const rows = starterRows().map((row) => ({ ...row, split: 'train' }))
  const on = (some) => new Experiment(workbench, some, settingsOf({ candidates: 8 }))
  const heldOut = on(rows.filter((_, at) => at % 3 === 0))
  const others = rows.filter((_, at) => at % 3 > 0)
  const before = f1Of(await heldOut.score('hybrid'))
  const after = async (some) => f1Of(await heldOut.score(await on(some).train('selector', {})))
  expect(await after(others)).toBeGreaterThan(before + 0.1)
  for (const first of [0, 7, 14])
    expect(await after(others.filter((_, at) => at % 20 === first))).toBeGreaterThanOrEqual(before)
})

test('PPO starts as hybrid does', async () => {
  const experiment = new Experiment(await scripted(), starterRows(), settingsOf({ candidates: 8 }))
  const barely = await experiment.train('ppo', { learningRate: 1e-9 }, 512)
  expect(f1Of(await experiment.score(barely))).toBeCloseTo(f1Of(await experiment.score('hybrid')), 1)
})

test('a policy that was trained on the first 18 numbers is shown just those', async () => {
  const workbench = await scripted()
  const [row] = starterRows()
  const lengths = new Set()
  const act = ({ observation, history }) => [0 * lengths.add(observation.length).add(history.at(-1).length).size]
  const { seen } = await play(workbench, row, { name: 'old', inputs: 18, act })
  expect([...lengths]).toEqual([18])
  expect(seen).toEqual((await play(workbench, row, { name: 'new', act })).seen.map((all) => all.slice(0, 18)))
})

test('the cross-encoder is a baseline, and moves its favourite to the front', async () => {
  const workbench = await scripted()
  workbench.localModels.classifier = async () => ({ relevance: async (_, text) => (/Tea/.test(text) ? 9 : -9) })
  const documents = Object.values(FILES).map((text) => ({ title: '', text }))
  const row = { kind: 'prompt', prompt: [{ role: 'user', content: 'Where is the boiler?' }], data: { documents } }
  for (const policy of ['rerank', 'hybrid'])
    expect((await play(workbench, row, policy, { reranker: 'r', k: 1 })).result.contexts).toEqual([FILES['tea.md']])
  await expect(play(workbench, row, 'rerank')).rejects.toThrow('needs a cross-encoder')
})

test('marks, added chunks, own choices and ratings of answers all become labels, and no model is taught the marks', async () => {
  const workbench = await scripted()
  const { workspace } = workbench
  const settings = settingsOf({ corpus: temporaryFolder(FILES), candidates: 2, k: 1 })
  async function session(policy, typed, rate = () => {}) {
    const live = LiveSession.start(workbench, { environment: 'chunks', policy, settings })
    live.subscribe(() => live.choice?.choose(live.record.journal.filter(({ kind }) => kind === 'action').length))
    for (const text of typed) live.send(text)
    const count = (kind) => live.record.journal.filter((entry) => entry.kind === kind).length
    await until(live, () => live.state === 'waiting' && count('note') === typed.length && count('turn') === 1)
    live.close()
    const find = (words) => ratablesOf(live.record).find(({ message }) => message.content.includes(words))
    rate((words, value) => rateTurn(workspace, live.record, find(words), 'thumbs', value))
    const all = await scoredSessions(
      workbench,
      scoringSetupOf(workbench, { environment: 'chunks', settings, rewards: [] }),
    )
    const [example] = sessionExamples(all.find(({ episode }) => episode.seed === live.record.seed))
    const label = (place) => `${example.gold.holds[place] ? '+' : '-'}${example.trust[place]}`
    return example && Object.fromEntries(example.list.candidates.map(({ file }, place) => [file, label(place)]))
  }
  const asked = 'Where does the boiler stand?'
  expect(await session('bm25', [asked])).toBeUndefined()
  expect(await session('bm25', [asked], (rate) => rate('An answer', 1))).toEqual({
    'boiler.md': '+0.5',
    'heat.md': '-0.3',
  })
  expect(await session('you', [asked])).toEqual({ 'boiler.md': '-1', 'heat.md': '+1' })
  const marked = await session('bm25', [asked, '/find biscuits'], (rate) => [
    rate('An answer', 1),
    rate('cellar', 0),
    rate('biscuits', 1),
  ])
  expect(marked).toEqual({ 'boiler.md': '-1', 'heat.md': '-0.3', 'tea.md': '+1' })
  expect(feedbackRows(workspace.feedback).map(({ role }) => role)).toEqual(['answerer', 'answerer'])
})

test('a model writes questions, copies are dropped, and the rest are kept or dropped in Review', async () => {
  const written = {
    cellar: '1. Question: "Who maintains the heating?"',
    dial: 'Turn the red dial in the hall clockwise?',
    biscuits: 'When do we drink something?',
  }
  const workbench = await scripted(({ messages }) =>
    said(Object.entries(written).find(([word]) => messages[1]?.content.includes(word))?.[1] ?? ''),
  )
  const { workspace } = workbench
  const request = { environment: 'chunks', name: 'mine', documents: temporaryFolder(FILES), model: 'writer' }
  expect(await generateDataset(workbench, request)).toMatchObject({ added: 2, dropped: { 'copied their passage': 1 } })
  await expect(generateDataset(workbench, request)).rejects.toThrow(/2 repeated another/)
  const rows = await loadRows(workspace, 'mine')
  expect(Object.fromEntries(rows.map((row) => [row.prompt[0].content, evidenceIn(row)[0].title]))).toEqual({
    'Who maintains the heating?': 'boiler.md',
    'When do we drink something?': 'tea.md',
  })

  const { see, fill } = openApp(workbench)
  await see('Models to compare', '2m')
  await fill({ data: 'mine' })
  await see(new RegExp(`2 questions left. Written by writer[\\s\\S]*${rows[0].prompt[0].content}`), '\r')
  await see('is kept', '+')
  await see('2 questions left', 'z')
  await see('is dropped', '-')
  await see(/Every question is checked[\s\S]*is kept/, '+')
  const out = join(temporaryFolder(), 'out.jsonl')
  await exportDataset(workspace, 'mine', { out })
  for (const data of ['mine', out])
    expect(await loadRows(workspace, data)).toMatchObject([
      { prompt: rows[1].prompt, data: { documents: rows[1].data.documents, writtenBy: 'writer', isChecked: true } },
    ])
  await see(/trainer +selector/, 't')
})

test('an exported selector is two small files and a card, which select elsewhere as the run does, with its options', async () => {
  const cwd = temporaryFolder()
  const settings = ['--set', 'chunks.embedder=none', '--set', 'chunks.maxTakes=1', '--set', 'questions=10']
  expect((await reins(['train', 'selector', '--name', 'picker', '--no-report', ...settings], { cwd })).code).toBe(0)
  await reins(['runs', 'export', 'picker', '--out', 'out'], { cwd })
  const out = join(cwd, 'out')
  expect(readdirSync(out).map((file) => readFileSync(join(out, file)).length < 1000)).toEqual([true, true, true])
  const documents = temporaryFolder(FILES)
  const select = async (policy, cwd) =>
    (await reins(['select', policy, '--documents', documents, '--question', 'Where is the boiler?', '--json'], { cwd }))
      .json
  const chosen = await select(out, temporaryFolder())
  expect(chosen).toHaveLength(1)
  expect(chosen).toEqual(await select('picker', cwd))
})
