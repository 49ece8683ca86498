import { expect, test } from 'vitest'
import { planRun } from '../../src/core/app/runs/planning/plan.ts'
import { proposeTrainer } from '../../src/core/app/runs/planning/propose.ts'
import { PERSON } from '../../src/core/store/feedback.ts'
import { openRun } from '../../src/core/store/runs/folder.ts'
import { reins, temporaryFolder } from '../support/cli.ts'
import { KEYS } from '../support/terminal.ts'
import { openApp } from '../support/terminal-app.tsx'
import { tinyProject, tinyWorkbench } from '../support/workbench.ts'

const project = () => tinyProject({ models: { remote: { baseURL: 'http://localhost:1/v1', model: 'm' } } })

/** Each judgement is on a prompt of its own, but for the two thumbs of each of `both`. */
async function given(
  { up = 0, down = 0, both = 0, middling = 0, votes = 0, corrections = 0, downAndCorrected = 0, notes = 0 },
  where = project(),
) {
  const workbench = await tinyWorkbench({}, where)
  const { feedback } = workbench.workspace
  const answer = (text: string, model = 'm') => ({ text, model, finish: 'stop' })
  const each = (name: string, count: number) =>
    Array.from({ length: count }, (_, n) => ({
      environment: 'chat',
      role: 'assistant',
      prompt: [{ role: 'user', content: `${name} ${n}?` }],
    }))
  const rate = (about, value: number, scale = 'thumbs') =>
    feedback.rate({
      ...about,
      scale,
      value,
      session: about.prompt[0].content,
      turn: `${value}`,
      answer: answer(`It is ${value}.`),
    })
  const vote = (about, model?: string) =>
    feedback.vote({ ...about, shown: [answer('Yes.', model), answer('No.')], verdict: 'a' })
  for (const about of [...each('up', up), ...each('both', both)]) rate(about, 1)
  for (const about of [...each('down', down), ...each('both', both)]) rate(about, 0)
  for (const about of each('middling', middling)) rate(about, 3, 'score')
  for (const about of each('vote', votes)) vote(about)
  for (const about of each('correction', corrections)) vote(about, PERSON)
  for (const about of each('wrong', downAndCorrected)) {
    rate(about, 0)
    vote({ ...about, origin: { session: 'branch' } }, PERSON)
  }
  for (const about of each('note', notes)) feedback.note(rate(about, 0).id, 'Be brief.')
  return workbench
}

test.each([
  [{ up: 10, down: 10 }, 'kto fits your feedback: it learns from lone ratings (10 good, 10 bad).'],
  [{ up: 3, down: 3, votes: 7 }, 'kto fits'],
  [{ votes: 8, up: 3, down: 3 }, 'dpo fits your feedback: it learns from pairs (8).'],
  [{ both: 8 }, 'dpo fits'],
  [{ corrections: 9, votes: 1 }, 'sft fits your feedback: it imitates corrections (9).'],
  [{ up: 6, downAndCorrected: 30 }, 'sft fits your feedback: it imitates corrections (30) and good replies (6).'],
  [{ up: 5 }, 'sft fits your feedback: it imitates good replies (5).'],
  [{ up: 10, down: 2 }, 'sft fits'],
  [{ notes: 3 }, 'prompt fits your feedback: it learns from notes (3).'],
  [{ up: 10, down: 10, model: 'remote' }, "prompt fits your feedback: it needs no access to the model's weights."],
])('with %o, the trainer that is proposed takes the feedback', async (feedback, why) => {
  const workbench = await given(feedback)
  const { trainer, line } = await proposeTrainer(workbench, feedback)
  expect(line).toContain(why)
  expect((await planRun(workbench, { trainer, model: feedback.model })).spec.trainer).toBe(why.split(' ')[0])
})

test.each([
  [{ votes: 7, up: 1 }, 'DPO needs 1 more vote'],
  [{ down: 4 }, 'has 0 good and 4 bad'],
])('with %o, the nearest trainer says what is lacking', async (feedback, lack) => {
  const workbench = await given(feedback)
  await expect(planRun(workbench, await proposeTrainer(workbench, {}))).rejects.toThrow(lack)
})

test('nothing is proposed for no feedback, middling scores, bare prompts or a reward, but a file of examples has one', async () => {
  const workbench = await given({ middling: 2 })
  const folder = temporaryFolder({ 'a.jsonl': '{"prompt":"Hi"}\n', 'b.jsonl': '{"prompt":"Hi","completion":"Yo"}\n' })
  await expect(proposeTrainer(workbench, {})).rejects.toThrow('no feedback to learn from yet')
  await expect(proposeTrainer(workbench, { rewards: ['brevity'] })).rejects.toThrow(/Name the trainer.*grpo/)
  await expect(proposeTrainer(workbench, { data: `${folder}/a.jsonl` })).rejects.toThrow('No trainer fits')
  expect((await proposeTrainer(workbench, { data: `${folder}/b.jsonl` })).line).toMatch(/^sft .* examples \(1\)/)
})

test.each([
  [{ up: 10, down: 10 }, { trainer: 'dpo' }, /8 more votes.* kto fits/],
  [{ up: 10 }, { trainer: 'kto' }, /10 good and 0 bad.* sft fits/],
  [{ up: 4, down: 4 }, { trainer: 'kto', model: 'remote' }, /is an endpoint.* reins train prompt$/],
  [{ up: 4, down: 4 }, { trainer: 'kto', settings: { batchSize: 1 } }, /another reply\.$/],
])('with %o, the refusal of %o is %o', async (feedback, request, message) => {
  await expect(planRun(await given(feedback), request)).rejects.toThrow(message)
})

test('10 thumbs up and 10 down, then t and Enter, train', async () => {
  const workbench = await given({ up: 10, down: 10 })
  const { see } = openApp(workbench)
  await see('Finished.', `t${KEYS.enter}`)
  expect(openRun(workbench.workspace, 'kto').spec()).toMatchObject({ trainer: 'kto', data: 'feedback' })
})

test('the form says why, and follows the model and new feedback', async () => {
  const workbench = await given({ up: 3, down: 3 })
  const { see } = openApp(workbench)
  await see(/kto fits your feedback.*\n.*trainer +kto/, 't')
  workbench.workspace.feedback.undo(workbench.workspace.feedback.ratings().at(-1).id)
  await see(/sft fits your feedback.*\n.*trainer +sft/, `${KEYS.escape}t`)
  await see(/prompt fits your feedback.*\n.*trainer +prompt.*\n.*model +remote/, `${KEYS.down}remote`)
})

test('reins train with no trainer says which it takes', async () => {
  const where = project()
  await given({ up: 3, down: 3 }, where)
  const { stdout, stderr } = await reins(['train', '--steps', '1', '--no-report', '--json'], where)
  expect(stderr).toContain('kto fits your feedback')
  expect(JSON.parse(stdout)).toMatchObject({ name: 'kto' })
})
