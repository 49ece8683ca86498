import { expect, test } from 'vitest'
import { feedbackRows } from '../../src/core/datasets/feedback.ts'
import { StoredDataset } from '../../src/core/datasets/stored.ts'
import { turnsOf } from '../../src/core/episodes/journal.ts'
import { ReviewQueue } from '../../src/core/review/queue.ts'
import type { Subject } from '../../src/core/review/source.ts'
import { writeCheckpoint } from '../../src/core/runs/checkpoints.ts'
import { makeRun } from '../../src/core/runs/manage.ts'
import { correctTurn } from '../../src/core/sessions/correct.ts'
import { LiveSession, rateTurn } from '../../src/core/sessions/live.ts'
import type { Workbench } from '../../src/core/workbench.ts'
import { preferencesOf } from '../../src/plugins/trainers/dpo.ts'
import { scriptedWorkbench, until } from '../sessions/support.ts'
import { newWorkspace, vote } from '../store/support.ts'
import { pairs, promptsIn } from '../trainers/support.ts'

const textsIn = (split: string, count: number) => promptsIn(split, count).map(([{ content }]) => content)

/** The questions of all the pairs that a comparison serves. */
async function compared(workbench: Workbench, subject: Partial<Subject> = {}): Promise<string[]> {
  const queue = new ReviewQueue(workbench, { environment: 'talk', models: ['tuned', 'base'], ...subject })
  const asked: string[] = []
  for (;;) {
    await until(queue, () => queue.current || queue.error)
    if (!queue.current) break
    asked.push(queue.current.prompt.at(-1).content)
    queue.vote('a')
  }
  queue.close()
  return asked
}

test("DPO learns every vote of the user's own, and none that measured something on a held-out prompt", async () => {
  const workspace = newWorkspace()
  const [own, inComparison, inDataset] = textsIn('test', 3)
  const [compared, ...train] = textsIn('train', 7)
  for (const prompt of [own, ...train]) vote(workspace, prompt, 'a')
  for (const prompt of [compared, inComparison]) vote(workspace, prompt, 'a', ['tuned', 'base'])
  const { id, ...again } = vote(workspace, inDataset, 'a')
  workspace.feedback.undo(id)
  workspace.feedback.vote({ ...again, origin: { dataset: 'set' } })
  const job = { data: 'feedback', options: {}, rows: async () => feedbackRows(workspace.feedback) }
  const rows = await preferencesOf(job as never)
  expect(rows.map(({ prompt }) => prompt[0].content)).toEqual([own, ...train, compared])
})

test('a comparison does not ask what was rated in a session, even from a branch of it', async () => {
  const { workbench } = await scriptedWorkbench()
  const session = LiveSession.start(workbench, { environment: 'talk', policy: 'base' })
  for (const text of ['Rated', 'Corrected']) session.send(text)
  await until(session, () => turnsOf(session.record).length > 1)
  session.close()
  const [rated, corrected] = turnsOf(session.record)
  rateTurn(workbench, session.record, rated, 'thumbs', 1)
  correctTurn(workbench, session.record, corrected, 'Better')
  expect(await compared(workbench)).toEqual(['Held out'])
})

test("on a dataset, a comparison asks each prompt once, and a run is not asked the train split's", async () => {
  const { workbench } = await scriptedWorkbench()
  const prompts = [...promptsIn('train', 2), ...promptsIn('test', 2)]
  new StoredDataset(workbench.workspace, 'set').append([], [...pairs(prompts), ...pairs(prompts, 'Other')])
  expect((await compared(workbench, { data: 'set' })).sort()).toEqual(prompts.map(([{ content }]) => content).sort())

  // The config's model of this name answers for it.
  workbench.config.models.run = workbench.config.models.tuned
  const spec = { format: 1, name: 'run', trainer: 'dpo', createdAt: '', result: 'last' }
  const run = makeRun(workbench, { spec } as never)
  writeCheckpoint(run.checkpoints, 1, undefined, { weights: {}, info: null })
  const asked = await compared(workbench, { data: 'set', models: ['run', 'base'] })
  expect(asked.sort()).toEqual(textsIn('test', 2).sort())
})
