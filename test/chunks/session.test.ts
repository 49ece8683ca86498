import { join } from 'node:path'
import { expect, test } from 'vitest'
import { LiveSession } from '../../src/core/app/sessions/live.ts'
import type { ActRequest } from '../../src/core/contracts/index.ts'
import { describeSteps, type Step } from '../../src/ui/text/transcript.ts'
import { until } from '../sessions/support.ts'
import { temporaryFolder } from '../support/cli.ts'
import { openApp, said, scriptedWorkbench } from '../support/terminal-app.tsx'
import { settingsOf } from './support.ts'

const [DOWN, RIGHT] = ['B', 'C'].map((letter) => `\x1b[${letter}`)

async function offlineWorkbench() {
  const workbench = await scriptedWorkbench(() => said('In a lake.'))
  workbench.config.options.chunks = { embedder: 'none', k: 1 }
  return workbench
}

test('a person asks about their own documents, sees what was taken and skipped, and rates the answer', async () => {
  const context = [
    ['Char', ['The char lives in a deep lake.']],
    ['Tea', ['Tea is a drink.']],
  ]
  const folder = temporaryFolder({
    'own.json': JSON.stringify([{ question: 'What is tea?', answer: 'a drink', context }]),
  })
  const workbench = await offlineWorkbench()
  const { see } = openApp(workbench)
  await see(/selector +hybrid[\s\S]*documents +the starter set/, `n${DOWN}${RIGHT}${RIGHT}`)
  await see(/Ask about 2 documents[\s\S]*What is tea\?/, `${DOWN}${join(folder, 'own.json')}\r`)
  const screen = await see(/skipped Tea[\s\S]*taken Char[\s\S]*In a lake\./, 'Where does the char live?\r')
  expect(screen).not.toMatch(/chose|Passages/)
  await see('✓ good', '\t+')
  const [{ id, journal }] = workbench.workspace.sessions.list()
  const rating = workbench.workspace.feedback.ratingOf(id, journal.at(-1)?.id ?? '')
  expect(rating).toMatchObject({ role: 'answerer', prompt: [{}, { content: expect.stringContaining('deep lake') }] })

  await openApp(workbench).see(/taken Char[\s\S]*In a lake\./)
})

test('a person is the selector, with one key for each chunk', async () => {
  const { app, see } = openApp(await offlineWorkbench())
  app.sessions.start('you', 'chunks', settingsOf({ candidates: 2 }))
  await see(/1 of 2, 0 taken: Widow Light[\s\S]*Press Esc and c/, 'How tall is the Widow Light?\r')
  await see('2 of 2, 1 taken', '\tc2')
  await see(/Took 1 of 2[\s\S]*In a lake/, '1')
})

test('a selector with a memory starts each question afresh', async () => {
  const workbench = await offlineWorkbench()
  const lengths: number[] = []
  const act = ({ history }: ActRequest) => [0 * lengths.push(history.length)]
  workbench.localModels.load = async ({ name }) => ({ name, act, reply: async () => said('') })
  const settings = settingsOf({ candidates: 2 })
  const live = LiveSession.start(workbench, { environment: 'chunks', policy: 'mindful', settings })
  live.send('Who built the Widow Light?')
  live.send('How tall is it?')
  await until(live, () => live.record.journal.filter(({ kind }) => kind === 'turn').length === 2)
  live.close()
  expect(lengths).toEqual([1, 2, 1, 2])
})

test('a long run of steps takes one line of a transcript', async () => {
  const { roles } = (await offlineWorkbench()).plugins.environment('chunks')
  const steps = [1, 0, 0, 1, 0, 0].map(
    (action): Step => ({ kind: 'action', id: '', role: 'selector', observation: [], action: [action] }),
  )
  expect(describeSteps([...steps, { kind: 'reward', id: '', role: 'selector', value: 0.5 }], roles)).toMatchObject([
    { line: 'selector chose take ×2, skip ×4 and earned 0.500' },
  ])
})
