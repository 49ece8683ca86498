import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test, vi } from 'vitest'
import { evaluate } from '../../src/core/app/evaluation/evaluate.ts'
import { collectEpisodes, recallEpisode } from '../../src/core/app/playing/collect.ts'
import { distill } from '../../src/core/app/playing/distill.ts'
import { fitEnvironment } from '../../src/core/app/playing/simulator.ts'
import { LiveSession } from '../../src/core/app/sessions/live.ts'
import { rateTurn } from '../../src/core/app/sessions/rate.ts'
import { turnsOf } from '../../src/core/contracts/journal.ts'
import { loadRows } from '../../src/core/data/catalog.ts'
import { PERSON } from '../../src/core/store/feedback.ts'
import { codingTasks } from '../../src/plugins/environments/coding/formats/tasks.ts'
import { PROMPTS } from '../../src/plugins/environments/coding/prompts.ts'
import { plainRoute, readRoute } from '../../src/plugins/environments/coding/routing.ts'
import { codeTaskOf } from '../../src/plugins/shared/code-tasks.ts'
import { tinyProject, tinyWorkbench } from '../support/workbench.ts'

const block = (code: string) => `Here:\n\`\`\`js\n${code}\n\`\`\``
const RIGHT = block('function double(n) { return n * 2 }')
const WRONG = block('function double(n) { return n + 2 }')
const TESTS = block('assert.strictEqual(double(2), 4)\nassert.strictEqual(double(5), 10)')
const USUAL = {
  planner: '1. Multiply.',
  coder: WRONG,
  tester: TESTS,
  debugger: RIGHT,
  explainer: 'It doubles.',
  router: 'decline',
}

/** A workbench whose every model answers as the agent that it is asked to be, and remembers what it was asked. */
async function scriptedTeam(answers = {}) {
  const open = { allowUnsandboxed: true }
  const place = tinyProject({ defaultModel: 'scripted', options: { coding: open, tests: open } })
  const workbench = await tinyWorkbench({}, place)
  const asked = []
  workbench.localModels.load = async ({ name }) => ({
    name,
    async reply({ messages }) {
      const agent = Object.keys(PROMPTS).find((each) => PROMPTS[each].system === messages[0].content)
      asked.push({ agent, model: name, text: messages[1].content })
      return {
        message: { role: 'assistant', content: { ...USUAL, ...answers }[agent] },
        finish: 'stop',
        usage: { input: 7, output: 3 },
      }
    },
  })
  const data = join(place.cwd, 'tasks.jsonl')
  const tests =
    'assert.strictEqual(double(0), 0)\nassert.strictEqual(double(2), 4)\nassert.strictEqual(double(-31), -62)'
  writeFileSync(
    data,
    JSON.stringify({ prompt: 'Double a number.', language: 'javascript', entry_point: 'double', tests }),
  )
  return { workbench, asked, request: { environment: 'coding', data, split: 'all', tasks: 1 } }
}

describe('on a task', () => {
  test("the debugger gets the tester's failure, each agent has its own model, and nobody sees the hidden tests", async () => {
    const { workbench, asked, request } = await scriptedTeam()
    const { episodes } = await collectEpisodes(workbench, { ...request, settings: { 'cast.debugger': 'wise' } })
    expect(episodes[0]).toMatchObject({ reward: 1, episode: { ending: { result: { success: true, verdict: true } } } })
    expect(asked.map(({ agent, model }) => `${agent} ${model}`)).toEqual([
      'planner scripted',
      'coder scripted',
      'tester scripted',
      'debugger wise',
    ])
    expect(asked[1].text).toMatch(/double[\s\S]*1\. Multiply\./)
    expect(asked[3].text).toMatch(/n \+ 2[\s\S]*What went wrong[\s\S]*double\(5\)/)
    expect(JSON.stringify(asked)).not.toContain('-62')
  })

  test('a false pass is no success, and tests that assert nothing pass nothing', async () => {
    const resultWith = async (tester: string) => {
      const { workbench, request } = await scriptedTeam({ tester })
      return (await collectEpisodes(workbench, request)).episodes[0]
    }
    const fooled = await resultWith(block('assert.strictEqual(double(2), 4)'))
    expect(fooled.episode.ending.result).toMatchObject({ verdict: true, success: false })
    expect(fooled.reward).toBeCloseTo(1 / 3)
    expect((await resultWith('All good!')).episode.ending.result).toMatchObject({ verdict: false, success: false })
  })

  test('what is set for the tests reward holds for the team too', async () => {
    const { workbench, request } = await scriptedTeam()
    const { episodes } = await collectEpisodes(workbench, { ...request, settings: { 'tests.seconds': '30' } })
    expect(episodes[0].episode.ending.result).toMatchObject({ seconds: 30, success: true })
  })

  test('orchestrators are compared on success, model calls, tokens and time; a model named instead fills the whole team', async () => {
    const { workbench, asked, request } = await scriptedTeam()
    const { results } = await evaluate(workbench, ['fixed', 'direct'], request)
    expect(results.map(({ metrics }) => [metrics.success.mean, metrics.model_calls.mean, metrics.tokens.mean])).toEqual(
      [
        [1, 4, 40],
        [1, 3, 30],
      ],
    )
    expect(results[0].seconds).toBeGreaterThan(0)
    await collectEpisodes(workbench, request, 'whole')
    expect(asked.slice(-4).map(({ model }) => model)).toEqual(['whole', 'whole', 'whole', 'whole'])
  })

  test('"reference" solves a starter task', async () => {
    const { workbench } = await scriptedTeam()
    const task = codingTasks('all').find((each) => codeTaskOf(each).language === 'javascript')
    vi.spyOn(workbench.plugins.environment('coding'), 'tasks').mockReturnValueOnce([task])
    const { episodes } = await collectEpisodes(
      workbench,
      { environment: 'coding', split: 'all', tasks: 1 },
      'reference',
    )
    expect(episodes[0].episode.ending.result).toMatchObject({ success: true, verdict: true })
  })

  test("distilling keeps a teacher's passing turns by role, and not the code that had to be fixed", async () => {
    const { workbench, request } = await scriptedTeam()
    const asked = { ...request, name: 'lessons', minReward: 1, settings: { 'coding.explain': true } }
    expect((await distill(workbench, 'teacher', asked)).roles).toEqual({
      planner: 1,
      tester: 1,
      debugger: 1,
      explainer: 1,
    })
    const lesson = (await loadRows(workbench.workspace, 'lessons')).find(({ role }) => role === 'debugger')
    expect([lesson.prompt[0].content, lesson.completion[0].content]).toEqual([PROMPTS.debugger.system, RIGHT])

    const { workbench: other, request: same } = await scriptedTeam({ debugger: WRONG })
    await expect(distill(other, 'teacher', { ...asked, ...same })).rejects.toThrow(/None of the 1 episodes/)
  })

  test('the simulator is fitted to recorded sessions, including when a bug shows', async () => {
    const { workbench, request } = await scriptedTeam()
    expect(() => fitEnvironment(workbench, 'coding-sim')).toThrow(/reins play coding/)
    await collectEpisodes(workbench, { ...request, samples: 2 })
    const [always, never] = [
      { value: 0.75, trials: 2 },
      { value: 0.25, trials: 2 },
    ]
    expect(fitEnvironment(workbench, 'coding-sim').options).toEqual({
      plans: always,
      cleanWithPlan: never,
      bugShows: never,
      passesBuggy: never,
      fixes: always,
      passesClean: always,
      difficulties: { value: [0], trials: 10 },
    })
  })
})

describe('in a session', () => {
  async function sessionOf(text: string, policy = 'direct') {
    const { workbench, asked } = await scriptedTeam()
    const live = LiveSession.start(workbench, { environment: 'coding', policy })
    live.send(text)
    return { workbench, live, agents: () => asked.map(({ agent }) => agent) }
  }

  test.each([
    ['Write a JavaScript function that doubles a number', ['coder', 'tester', 'debugger', 'explainer']],
    [`Fix this:\n${WRONG}`, ['debugger', 'tester', 'explainer']],
    [`What does this do?\n${RIGHT}`, ['explainer']],
    ['Will it rain tomorrow?', ['router']],
  ])('%j goes to %s', async (text, expected) => {
    const { live, agents } = await sessionOf(text)
    await expect.poll(() => live.state, { timeout: 20_000 }).toBe('waiting')
    expect([live.error, agents()]).toEqual([undefined, expected])
  })

  test('TypeScript is tested as such, a follow-up goes on from the code, and the code can be saved', async () => {
    const typed = (body) => `\`\`\`ts\nexport function double(n: number): number { return ${body} }\n\`\`\``
    const { workbench, asked } = await scriptedTeam({ coder: typed('n * 2'), debugger: typed('n + n') })
    const live = LiveSession.start(workbench, { environment: 'coding', policy: 'direct' })
    live.send('Write a TypeScript function that doubles a number')
    live.send('Use addition')
    await expect.poll(() => asked.length > 0 && live.state, { timeout: 20_000 }).toBe('waiting')
    expect(asked.map(({ agent }) => agent).join()).toBe('coder,tester,explainer,debugger,tester,explainer')
    expect(asked[3].text).toMatch(/doubles a number[\s\S]*Use addition[\s\S]*n \* 2/)
    const out = join(workbench.workspace.root, '..', 'double.ts')
    const { episodes } = await recallEpisode(workbench, { environment: 'coding', out: [out] })
    expect(episodes[0].episode.ending.result).toMatchObject({ language: 'typescript', verdict: true })
    expect(readFileSync(out, 'utf8')).toContain('(n: number): number { return n + n }')
  })

  test("the person can be the orchestrator, watches the blackboard fill, and rates one agent's turn", async () => {
    const { workbench, live } = await sessionOf('Write a JavaScript function that doubles a number', PERSON)
    const offered = () => live.choice?.options.flatMap(({ label, allowed }) => (allowed ? label : []))
    await expect.poll(offered).toEqual(['planner', 'coder'])
    live.choice.choose(1)
    await expect.poll(offered, { timeout: 20_000 }).toEqual(['planner', 'coder', 'tester'])
    expect(live.blocks).toMatchObject([{ kind: 'board' }, { kind: 'code', language: 'javascript' }])
    rateTurn(workbench.workspace, live.record, turnsOf(live.record)[0], 'thumbs', 0)
    expect(await loadRows(workbench.workspace, 'feedback')).toMatchObject([{ role: 'coder', score: 0 }])
    live.close()
  })
})

test('wording that leaves doubt goes to the router, whose answer is checked', () => {
  expect(['Write a poem', 'A function to reverse a list', 'Why is the sky blue?'].map(plainRoute)).toEqual([
    undefined,
    undefined,
    undefined,
  ])
  expect(readRoute('Explain.', 'closures')).toBe('explain')
  expect(readRoute('debug', 'A function to reverse a list')).toBe('write')
  expect(readRoute('I could write or explain', 'Write a poem')).toBe('decline')
})
