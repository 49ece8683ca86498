import { join } from 'node:path'
import { expect, test } from 'vitest'
import { EvaluationSetup } from '../../src/core/app/playing/setup.ts'
import { temporaryFolder } from '../support/cli.ts'
import { said } from '../support/terminal-app.tsx'
import { tinyWorkbench } from '../support/workbench.ts'

const workbench = await tinyWorkbench()
const roster = `Name,Job title,Company,Interests,Availability,Must not meet,Would like to meet,Status
Ada Okafor,CEO,Arc,"health, robotics",,Cy Novak,Ben Lee,yes
Ben Lee,Partner (VC),Bay,health,,,Ada Okafor,yes
Cy Novak,Chef,Arc,,Day 1,,,yes
Di Lee,Engineer,Arc,games,Day 2,,,yes
Ed Ruiz,Engineer,Dot,games,,,,declined
`
const data = join(temporaryFolder({ 'people.csv': roster }), 'people.csv')
const TOOLS = ['predict_success', 'common_interests', 'slot_fit', 'follow_up']

/** Calls every tool, and then says yes. */
const eager = {
  name: 'eager',
  async reply({ messages }) {
    if (messages.at(-1).role === 'tool') return said('YES. Why not?')
    const toolCalls = TOOLS.map((name) => ({ id: name, name, arguments: '{}' }))
    return { ...said(''), message: { role: 'assistant', content: '', toolCalls } }
  },
}

async function judged(pair?: string) {
  const settings = pair ? { 'conference.pair': pair } : {}
  const setup = await EvaluationSetup.open(workbench, {
    environment: 'conference',
    split: 'test',
    tasks: 9,
    data,
    settings,
  })
  const episodes = (await setup.play(eager)).flat()
  const [{ task, journal, ending }] = episodes
  const found = Object.assign({}, ...journal.flatMap((entry) => (entry.kind === 'tool' ? entry.result : [])))
  const [{ reward }] = await setup.scorer.score([episodes[0]])
  return { count: episodes.length, prompt: task.prompt, found, result: ending.result, reward }
}

test('a real pair is judged on what the roster says, with no invented figure, truth or reward', async () => {
  const { prompt, found, result, reward } = await judged('ada,ben lee')
  expect(prompt).toBe(
    'Ada Okafor, CEO at Arc, follows health and robotics.\nBen Lee, Partner (VC) at Bay, follows health.',
  )
  expect(found).toEqual({
    basis: 'roles and interests',
    outlook: 'very likely',
    shared: ['health'],
    freeSlots: 9,
    fit: 'fair',
    because: 'Ada Okafor asked for it',
    potential: 'good',
  })
  expect(result).toEqual({ persona: expect.any(String), verdict: 'YES', answered: true })
  expect(reward).toBeNull()
})

test.each([
  ['Ada,Cy', 'barred this pair'],
  ['Cy,Di', 'never free at the same time'],
])('the rules settle %s, whatever the agent says', async (pair, rule) => {
  expect(await judged(pair)).toMatchObject({ prompt: expect.stringContaining(rule), result: { verdict: 'NO' } })
})

test('with no pair named, each that was asked for is judged once', async () => {
  expect(await judged()).toMatchObject({ count: 1, prompt: expect.stringContaining('Ben Lee') })
})

test.each([
  ['Ada,Lee', '"Lee" could be Ben Lee, Di Lee'],
  ['Ada,Ed', 'Not booked, by their status: Ed Ruiz'],
  ['Ada', 'Name two people'],
  ['Ada,Okafor', 'Name two people'],
])('the pair %s is refused', async (pair, message) => {
  await expect(judged(pair)).rejects.toThrow(message)
})
