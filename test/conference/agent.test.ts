import { describe, expect, test, vi } from 'vitest'
import { evaluate } from '../../src/core/app/evaluation/evaluate.ts'
import { EvaluationSetup } from '../../src/core/app/playing/setup.ts'
import { turnsOf } from '../../src/core/contracts/journal.ts'
import { feedbackRows } from '../../src/core/data/feedback.ts'
import { verdictIn } from '../../src/plugins/environments/conference/ladder.ts'
import { openApp, said, scriptedWorkbench } from '../support/terminal-app.tsx'
import { tinyWorkbench } from '../support/workbench.ts'

const workbench = await tinyWorkbench()
const setup = await EvaluationSetup.open(workbench, { environment: 'conference', split: 'test', tasks: 1 })
const [task] = setup.tasks
const wrong = task.reference === 'YES' ? 'NO' : 'YES'

const calling = (name: string) => ({
  ...said(''),
  message: { role: 'assistant', content: '', toolCalls: [{ id: 'call_1', name, arguments: '{}' }] },
})

/** Gives the replies in order, and the last for ever. */
function scripted(...replies) {
  const turn = (messages) => messages.filter(({ role }) => role === 'assistant').length
  return { name: 'script', reply: async ({ messages }) => replies[turn(messages)] ?? replies.at(-1) }
}

test.each([
  ['says nothing', -1, [calling('slot_fit'), said(' ')]],
  ['calls tools until its turns run out', -1, [calling('slot_fit')]],
  ['is cut off', -0.75, [calling('slot_fit'), { ...said(task.reference), finish: 'length' }]],
  ['uses no tool', -0.5, [said(task.reference)]],
  ['calls only a tool that does not exist', -0.5, [calling('crystal_ball'), said(task.reference)]],
  ['hedges', -0.25, [calling('slot_fit'), said('YES or NO, who can say?')]],
  ['is wrong', 0.1, [calling('slot_fit'), said(`${wrong}. A hunch.`)]],
  ['is right', 1, [calling('slot_fit'), said(`${task.reference}. A hunch.`)]],
])('an agent that %s is paid %d', async (_, reward, replies) => {
  const [episodes] = await setup.play(scripted(...replies))
  expect((await setup.scorer.score(episodes))[0].reward).toBe(reward)
  expect(turnsOf(episodes[0]).length).toBeLessThanOrEqual(8)
})

test('a verdict is read from what people and models write', () => {
  const texts = [
    '**Yes**, gladly.',
    'I see no reason not to: YES',
    'Recommendation: no.',
    'No doubt they will.',
    'NOTHING',
  ]
  expect(texts.map(verdictIn)).toEqual(['YES', 'YES', 'NO', undefined, undefined])
  const mixed = ['No. I cannot say YES.', 'YES. There is NO conflict.', 'Yes they should', 'NO because they are tired']
  expect(mixed.map(verdictIn)).toEqual(['NO', 'YES', 'YES', 'NO'])
})

test('the agent and its tools see the same whatever the label is', async () => {
  const curious = scripted(
    ...['predict_success', 'common_interests', 'slot_fit', 'follow_up'].map(calling),
    said('YES'),
  )
  const [[one], [other]] = await setup.play(curious, [task, { ...task, reference: wrong }])
  expect(one.journal.filter(({ kind }) => kind === 'tool')).toHaveLength(4)
  expect(other.journal).toEqual(one.journal)
  expect(JSON.stringify(task.data)).not.toMatch(/\d\.\d|chance/)
})

test('on unseen scenarios the oracle is right, and always-yes is right half of the time', async () => {
  const request = { environment: 'conference', split: 'test', tasks: 200 }
  const { results, warnings } = await evaluate(workbench, ['oracle', 'always-yes', 'random'], request)
  const [oracle, yes, random] = results.map(({ metrics }) => metrics.accuracy.mean)
  expect(warnings).toEqual([expect.stringContaining('There is no predictor')])
  expect(oracle).toBeGreaterThanOrEqual(0.85)
  for (const accuracy of [yes, random]) expect(Math.abs(accuracy - 0.5)).toBeLessThan(0.1)
})

test('the tools tell what the description cannot, and no one of them gives the label away', async () => {
  const many = await EvaluationSetup.open(workbench, { environment: 'conference', split: 'test', tasks: 300 })
  const episodes = (await many.play(scripted(calling('slot_fit'), calling('follow_up'), said('YES')))).flat()
  const shareOfYes = (finding: string) => {
    const found = episodes.filter(({ journal }) =>
      journal.some(({ result }) => JSON.stringify(result)?.includes(finding)),
    )
    return found.filter(({ task }) => task.reference === 'YES').length / found.length
  }
  for (const name of ['fit', 'potential']) {
    const [poor, good] = ['poor', 'good'].map((grade) => shareOfYes(`"${name}":"${grade}"`))
    expect(good - poor).toBeGreaterThan(0.3)
    expect(Math.min(poor, 1 - good)).toBeGreaterThan(0.1)
  }
})

describe('in a session', () => {
  test('a tool call can be corrected, is run, and is preferred to the one that it replaced', async () => {
    const own = await scriptedWorkbench(scripted(calling('slot_fit'), said('NO. Too late in the day.')).reply)
    const { app, see, screen } = openApp(own, (text) => text.replace('slot_fit', 'follow_up'))
    app.sessions.start('some/model', 'conference')
    await see(/The episode ended/)
    const goUpTo = (call: string) => vi.waitFor(() => expect(screen('k')).toContain(`▌ → ${call}`), 10_000)
    await goUpTo('slot_fit')
    await see(/← slot_fit \{"time"/)

    await see(/better of a pair/, 'e')
    await see(/The episode ended/)
    await goUpTo('follow_up')
    await see(/← follow_up \{"daysLeft"/)
    const [{ prompt, chosen, rejected }] = feedbackRows(own.workspace.feedback)
    expect([chosen, rejected].map(([{ toolCalls }]) => toolCalls[0].name)).toEqual(['follow_up', 'slot_fit'])
    expect(prompt[0].tools).toHaveLength(4)
    expect(own.workspace.sessions.list()).toHaveLength(2)

    await see(/undone/, 'z')
    expect(feedbackRows(own.workspace.feedback)).toEqual([])
  })

  test('leaving a reply as it was keeps nothing', async () => {
    const own = await scriptedWorkbench(() => said('NO.'))
    const { app, see } = openApp(own)
    app.sessions.start('some/model', 'conference')
    await see(/The episode ended/)
    await see(/Nothing was corrected/, 'e')
    expect(own.workspace.feedback.votes()).toEqual([])
  })
})
