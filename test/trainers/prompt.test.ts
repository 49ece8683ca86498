import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { listModels, resolvePolicy } from '../../src/core/app/names/policies.ts'
import { Consent, repliesOf } from '../../src/core/app/review/consent.ts'
import { makeJob } from '../../src/core/app/runs/job/job.ts'
import { planRun } from '../../src/core/app/runs/planning/plan.ts'
import { UserError } from '../../src/core/base/errors.ts'
import { prompted, sharedStart } from '../../src/plugins/trainers/prompt/system-prompt.ts'
import { mockEndpoint } from '../endpoints/mock-endpoint.ts'
import { billed, price } from '../endpoints/paid-endpoint.ts'
import { reins } from '../support/cli.ts'
import { tinyProject, tinyWorkbench } from '../support/workbench.ts'

const user = (content) => [{ role: 'user', content }]
const assistant = (content) => [{ role: 'assistant', content }]
const range = (length) => Array.from({ length }, (_, n) => n)
const isRewrite = (asked) => asked.includes('Write a better instruction')
const RAMBLE = 'Well, there is much to be said on that subject.'

/** Trains a scripted model, which is given its system prompt, the last message and the seed. */
async function train(script, request, { added = {}, resumed } = {}) {
  const workbench = await tinyWorkbench(added)
  const seen = []
  async function reply({ messages, seed }) {
    const [system, asked] = [messages[0].role === 'system' ? messages[0].content : '', messages.at(-1).content]
    seen.push({ system, asked })
    return { message: { role: 'assistant', content: script(system, asked, seed) }, finish: 'stop' }
  }
  workbench.localModels.load = async ({ name }) => ({ name, reply })
  const { spec } = await planRun(workbench, { trainer: 'prompt', data: request.rows && 'rows', ...request })
  const [trainer, notes, steps] = [workbench.plugins.trainerOf(spec), [], []]
  const job = makeJob(workbench, trainer, spec, request.rows, { note: (text) => notes.push(text), resumed })
  for await (const progress of trainer.train(job)) steps.push(progress)
  const last = steps.at(-1)
  const curve = steps.map(({ metrics }) => metrics.eval_reward)
  return { steps, last, notes, seen, text: last.checkpoint().info.text, gain: [curve[0], curve.at(-1)] }
}

const AHOY = { rewards: ['regex'], settings: { 'regex.pattern': '^Ahoy' } }

/** It says Ahoy only if told to. As a rewriter it adds that only if it was shown what the reward wants. */
function obedient(system, asked) {
  if (!isRewrite(asked)) return system.includes('Say Ahoy') ? 'Ahoy there.' : RAMBLE
  const old = /<instruction>\n([\s\S]*?)\n<\/instruction>/.exec(asked)[1]
  return `Here it is. <instruction>${old} ${asked.includes('^Ahoy') ? 'Say Ahoy.' : 'Try harder.'}</instruction>`
}

/** It cannot rewrite, and copies the manner of its prompt's examples. Without any, it has the manner by chance. */
const imitator = (chance) => (system, asked, seed) =>
  isRewrite(asked) ? '' : /assistant\nAhoy/.test(system) || seed % 100 < chance ? `Ahoy, ${asked}` : RAMBLE

const lucky = (system, asked, seed) => imitator(20)(system, asked, seed).replace(asked, 'my good friend.')

describe('from rewards', () => {
  test("a rewriter reads the reward's reasons, and starts from the role's own prompt", async () => {
    const settings = { ...AHOY.settings, 'chat.system': 'Be kind.' }
    const { last, gain, text } = await train(obedient, { ...AHOY, settings })
    expect(gain).toEqual([0, 1])
    expect(text).toMatch(/^Be kind\. Say Ahoy\./)
    expect(last.show()).toMatchObject({ kind: 'diff', before: 'Be kind.', after: text })
  })

  test('a rewrite that only goes on with the cases is not tried', async () => {
    const script = (system, asked) =>
      isRewrite(asked) ? '<request>\nSay Ahoy\n</request>\n</case>' : obedient(system, asked)
    expect((await train(script, AHOY)).text).toBe('')
  })

  test('a model that cannot rewrite learns from its best replies', async () => {
    const { gain } = await train(lucky, AHOY)
    expect(gain[0]).toBeLessThan(0.5)
    expect(gain[1]).toBe(1)
  })

  test.each([
    ['an echo of the request', imitator(20)],
    ['a reply that writes the next turn', (system, ...rest) => `${lucky(system, ...rest)}${system && '\nuser\nWhy?'}`],
  ])('%s is not taught, though the reward pays for it', async (_, script) => {
    const rows = range(60).map((n) => ({ kind: 'prompt', prompt: user(`Tell me all about the number ${n}.`) }))
    const { text, gain } = await train(script, { ...AHOY, rows })
    expect(gain[0]).toBeLessThan(1)
    expect(text).toBe('')
  })

  test('references become examples, but no held-out task does, and the test split is never played', async () => {
    const rows = range(90).map((n) => {
      const split = ['train', 'validation', 'test'][n % 3]
      return { kind: 'prompt', prompt: user(`${split} ${n}`), reference: `Ahoy, ${split} ${n}`, split }
    })
    const { gain, seen } = await train(imitator(0), { rows, rewards: ['exact-match'] })
    expect(gain).toEqual([0, 1])
    expect(seen.filter(({ system, asked }) => /validation \d/.test(system) || /test \d/.test(system + asked))).toEqual(
      [],
    )
  })

  test('the starting prompt stays if nothing beats it, and every episode counts against the budget', async () => {
    const script = (_, asked, seed) => (isRewrite(asked) ? `Idea ${seed}.` : seed % 2 ? 'Ahoy' : RAMBLE)
    const settings = { ...AHOY.settings, 'chat.system': 'Be kind.', patience: 0 }
    const { text, last, seen, notes } = await train(script, { ...AHOY, settings })
    expect(text).toBe('Be kind.')
    expect(notes.at(-1)).toMatch(/so that is kept/)
    expect(last.metrics.evaluations).toBe(seen.filter(({ asked }) => !isRewrite(asked)).length)
    expect(last.metrics.evaluations).toBeGreaterThan(400)
    expect(last.metrics.evaluations).toBeLessThanOrEqual(500)
  })

  test('what the environment says of each task stays in the system prompt', async () => {
    const desk = {
      name: 'desk',
      roles: { clerk: { kind: 'chat' } },
      tasks: (split) => range(20).map((n) => ({ id: `${split}-${n}`, prompt: `Guest ${split} ${n}` })),
      run: ({ prompt }, stage) => stage.chat('clerk', { system: `You are a clerk. ${prompt} is here.` })(prompt),
    }
    const { gain, text, seen } = await train(
      obedient,
      { ...AHOY, environment: 'desk' },
      { added: { environments: [desk] } },
    )
    expect(gain).toEqual([0, 1])
    expect(text).toBe('You are a clerk. Say Ahoy.')
    expect(seen.filter(({ system, asked }) => !isRewrite(asked) && !system.endsWith(`${asked} is here.`))).toEqual([])
  })

  test('a resumed run takes the very same steps', async () => {
    const whole = await train(lucky, AHOY)
    const saved = JSON.parse(JSON.stringify({ ...whole.steps[2].checkpoint(), step: 3 }))
    const resumed = await train(lucky, AHOY, { resumed: saved })
    expect(resumed.steps.map(({ metrics }) => metrics)).toEqual(whole.steps.slice(3).map(({ metrics }) => metrics))
    expect(resumed.last.checkpoint()).toEqual(whole.last.checkpoint())
  })
})

describe('from feedback', () => {
  const rated = (n, reply, score, more = {}) => ({
    kind: 'rating',
    prompt: user(`Question ${n}?`),
    completion: assistant(reply),
    score,
    split: 'train',
    ...more,
  })
  const noted = range(3).map((n) => rated(n, RAMBLE, 0, { note: 'Say Ahoy' }))

  test('lone thumbs teach a manner, and the run says what it scored by', async () => {
    const rows = range(20).map((n) => (n % 2 ? rated(n, `Ahoy, Question ${n}?`, 1) : rated(n, RAMBLE, 0)))
    const { gain, text, notes } = await train(imitator(0), { rows })
    expect(gain[1]).toBeGreaterThan(gain[0] + 0.5)
    expect(text).not.toContain(RAMBLE)
    expect(notes[0]).toMatch(/scored by their likeness/)
  })

  test("every one of a few corrections goes in, after the role's own prompt", async () => {
    const rows = range(3).map((n) => ({
      kind: 'preference',
      prompt: user(`Question ${n}?`),
      chosen: assistant(`Room ${n}0${n}.`),
      rejected: assistant(RAMBLE),
      isCorrection: true,
      split: 'train',
    }))
    const copier = (system, asked) => system.split(`${asked}\nassistant\n`)[1]?.split('\n')[0] ?? RAMBLE
    const { text } = await train(copier, { rows, settings: { 'chat.system': 'Be kind.' } })
    expect(range(3).map((n) => copier(text, `Question ${n}?`))).toEqual(['Room 000.', 'Room 101.', 'Room 202.'])
    expect(text).toMatch(/^Be kind\./)
  })

  test('a judge scores replies by the notes', async () => {
    const script = (system, asked) =>
      asked.includes('For each note') ? `1. ${asked.includes('Ahoy there') ? 'yes' : 'no'}` : obedient(system, asked)
    const { gain } = await train(script, { rows: noted, settings: { judge: 'some/judge' } })
    expect(gain).toEqual([0, 0.5])
  })

  test('notes that nothing can test are still followed, and the run says so', async () => {
    const { text, notes } = await train(obedient, { rows: noted })
    expect(obedient(text, 'Hello?')).toBe('Ahoy there.')
    expect(notes[0]).toMatch(/untested/)
  })

  test('a conversation that the model refuses does not end the run, but a model that refuses all does', async () => {
    const rows = range(20).map((n) => rated(n, `Ahoy, Question ${n}?`, 1))
    const refusing = (pattern) => (system, asked, seed) => {
      if (pattern.test(asked)) throw new UserError('Too long.')
      return imitator(0)(system, asked, seed)
    }
    const { text, notes } = await train(refusing(/^Question [1-4]\?/), { rows })
    expect(text).toContain('Ahoy')
    expect(notes.join()).toMatch(/An episode failed.*Too long/)
    await expect(train(refusing(/./), { rows })).rejects.toThrow('Too long.')
  })

  test('thumbs down alone are refused, and brevity does not stand in', async () => {
    await expect(train(obedient, { rows: [rated(0, RAMBLE, 0)] })).rejects.toThrow(/no note, correction or liked reply/)
  })
})

test.each([
  ['You write code.', true, 'Write well.'],
  ['You plan code.', true, 'You plan code.'],
  ['You plan code.', false, 'Write well.\n\nYou plan code.'],
  ['', true, 'Write well.'],
])('a learned prompt meets the system prompt "%s" (in a team: %s)', async (own, hasTeam, wanted) => {
  const model = { reply: async ({ messages }) => messages[0].content }
  const messages = [...(own ? [{ role: 'system', content: own }] : []), ...user('Hi')]
  const learned = { text: 'Write well.', replaces: 'You write code.', hasTeam }
  expect(await prompted(model, learned).reply({ messages })).toBe(wanted)
})

test('only whole sentences count as shared', () => {
  expect(sharedStart(['Help. The guest is Ann.', 'Help. The guest is Al.'])).toBe('Help.')
  expect(sharedStart(['Help Ann.', ''])).toBe('')
})

test('an endpoint is taught under a cap, and the result works as a model', { timeout: 120_000 }, async () => {
  const key = 'sk-prompt0123456789abcdefghijklmnop'
  const { baseURL, received } = await mockEndpoint([
    (response, call) => {
      const { messages } = call.body
      const text = obedient(messages[0].role === 'system' ? messages[0].content : '', messages.at(-1).content)
      billed(text.replace('Say Ahoy.', `Say Ahoy. ${key}`), { prompt_tokens: 10, completion_tokens: 10 })(
        response,
        call,
      )
    },
  ])
  const models = { paid: { model: 'tiny', baseURL, price, apiKeyEnv: 'PROMPT_KEY' } }
  const place = { ...tinyProject({ models }), env: { PROMPT_KEY: key } }
  const run = (line) => reins([...line.split(' '), '--json'], place)
  const reward = '--reward regex --set regex.pattern=^Ahoy'
  const small = '--set evaluations=100 --set validationTasks=4 --set maxTokens=10 --set rewriterTokens=10'

  const capped = (await run(`train prompt --model paid ${reward} ${small} --max-cost 0.4`)).json
  expect(capped).toMatchObject({ status: 'stopped', cappedAt: 0.4 })
  expect(received.length).toBeLessThanOrEqual(40)
  const done = (await run('runs resume prompt --max-cost 5')).json
  expect(done).toMatchObject({ status: 'done', metrics: { eval_reward: 1 }, diff: { before: '' } })
  expect(done.cost.dollars).toBeCloseTo(0.01 * received.length)
  const { forecast } = JSON.parse(readFileSync(join(place.cwd, '.reins/runs/prompt/run.json'), 'utf8'))
  // So many episodes, and rewrites.
  expect(forecast.endpoints.paid.calls).toBe(74 + 6)

  const evaluation = (await run(`eval paid prompt --env chat ${reward} --tasks 3`)).json
  expect(evaluation.results.map(({ metrics }) => metrics.reward.mean)).toEqual([0, 1])
  expect(evaluation.cost.dollars).toBeCloseTo(0.06)
  await run('runs export prompt --out learned.txt')
  expect(readFileSync(join(place.cwd, 'learned.txt'), 'utf8')).toBe('Say Ahoy. [key]\n')

  const workbench = await tinyWorkbench({}, place)
  expect(listModels(workbench).at(-1)).toMatchObject({ name: 'prompt', kind: 'run', base: 'paid' })
  expect(new Consent(workbench).covers({ now: repliesOf(['prompt']) })).toBe(false)
  const { spec } = await planRun(workbench, { trainer: 'prompt', model: 'prompt', rewards: ['brevity'] })
  expect(spec.model).toMatchObject({ endpoint: 'paid', learned: { text: 'Say Ahoy. [key]' } })
  await expect(planRun(workbench, { trainer: 'grpo', model: 'prompt' })).rejects.toThrow(/no weights of its own/)
  delete workbench.config.models.paid
  await expect(resolvePolicy(workbench, 'prompt')).rejects.toThrow(/config no longer has/)
})
