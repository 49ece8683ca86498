import { mkdirSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest'
import { rowsOfRun } from '../../src/core/app/runs/job/rows.ts'
import { TrainedOn } from '../../src/core/app/runs/job/trained-on.ts'
import { commandOf } from '../../src/core/app/runs/logs/command.ts'
import { RunWatcher } from '../../src/core/app/runs/logs/watch.ts'
import { loadRows } from '../../src/core/data/catalog.ts'
import { importDataset } from '../../src/core/data/import.ts'
import { trainForm } from '../../src/ui/runs/train-form.ts'
import { assistant, user } from '../datasets/support.ts'
import { vote } from '../store/support.ts'
import { reins } from '../support/cli.ts'
import { promptsIn } from '../trainers/support.ts'
import { classroom, facts } from './teaching.ts'

beforeAll(() => void vi.spyOn(process, 'on').mockReturnThis())
afterAll(() => void vi.restoreAllMocks())

const pairs = (count: number) => facts(count).map(({ prompt }) => ({ prompt, chosen: 'Yes', rejected: 'No' }))
const isSplit = ([train, ...rest]: number[]) => train > 0 && rest.every((count) => count > 0)

describe('holding out', () => {
  test('a run on few rows trains on them all, says only that, and is never measured on them', async () => {
    const { workbench, workspace, file, trained } = await classroom()
    const data = file('facts.jsonl', facts(99))
    const { splits, rows } = await trained({ data })
    expect(splits).toEqual([99, 0, 0])
    const { notes, status } = new RunWatcher(workspace, 'sft').view
    expect([status, notes]).toEqual(['done', [expect.stringContaining('Trains on all 99 rows of')]])
    const seen = await TrainedOn.by(workbench, ['sft'])
    expect(rows.filter(({ prompt }) => !seen.has(prompt))).toEqual([])
  })

  test('more rows, a reward model and a trainer that samples keep the hold-out, and --split overrides either way', async () => {
    const { file, made } = await classroom()
    const [few, many] = [file('few.jsonl', facts(60)), file('many.jsonl', facts(100))]
    expect(isSplit((await made({ data: many })).splits)).toBe(true)
    expect(isSplit((await made({ data: few, split: 'train' })).splits)).toBe(true)
    expect(isSplit((await made({ data: few, trainer: 'grpo' })).splits)).toBe(true)
    expect(isSplit((await made({ data: file('pairs.jsonl', pairs(60)), trainer: 'reward-model' })).splits)).toBe(true)
    expect((await made({ data: many, split: 'all' })).splits).toEqual([100, 0, 0])
    await expect(made({ trainer: 'grpo', split: 'all' })).rejects.toThrow('this run reads none')
  })

  test('a run that was made before that rule keeps its hold-out', async () => {
    const { workspace, file, made } = await classroom()
    const data = file('few.jsonl', facts(60))
    const { folder } = await made({ data })
    const { whole, notes, ...older } = folder.spec()
    folder.writeSpec(older)
    expect(await rowsOfRun(workspace, folder)).toEqual(await loadRows(workspace, data))
  })

  test('a split that the source names stays held out, even where the hash agrees with it', async () => {
    const { workspace, file, made } = await classroom()
    const rowsIn = (split: string, count: number) =>
      promptsIn(split, 3 * count)
        .map(([{ content }]) => ({ prompt: content, completion: 'A', split }))
        .slice(0, count)
    const own = [...facts(40).map((row) => ({ ...row, split: 'train' })), ...rowsIn('test', 4)]
    const data = file('column.jsonl', own)
    await importDataset(workspace, [data], { name: 'stored' })
    mkdirSync(join(dirname(data), 'set'))
    const files = [file('set/train.jsonl', facts(40)), file('set/test.jsonl', facts(4, 'T'))]
    for (const source of [data, 'stored', dirname(files[0]), files])
      for (const split of [undefined, 'all']) expect((await made({ data: source, split })).splits).toEqual([40, 0, 4])
    expect((await made({ data })).notes).toEqual([expect.stringContaining('40 of the 44 rows')])
  })

  test('a vote that compared two models stays held out', async () => {
    const { workspace, made, rate } = await classroom()
    rate('Hi', 'Hello', 1)
    vote(workspace, promptsIn('test', 1)[0][0].content, 'a', ['one', 'other'])
    expect((await made({ split: 'all' })).splits).toEqual([1, 0, 1])
  })
})

describe('a correction', () => {
  test('is imitated once, and the reply that it corrected is not, however that was rated before', async () => {
    const { made, rate, correct } = await classroom()
    rate('Capital?', 'Sydney', 1)
    rate('Capital?', 'It is Canberra', 1)
    correct('Capital?', 'Sydney', 'Canberra')
    rate('Capital?', 'Canberra', 1)
    rate('Largest city?', 'Sydney', 1)
    const { imitated, rows } = await made({})
    expect(imitated).toEqual(['Canberra', 'It is Canberra', 'Sydney'])
    expect(rows[0]).toMatchObject({ isCorrection: true, chosen: [{ content: 'Canberra' }] })
    expect(rows.filter((row) => row.completion?.[0].content === 'Sydney')).toHaveLength(1)
  })

  test.each([
    ['a correction of it', ({ correct }) => correct('Q', 'B', 'C'), ['C']],
    ['another correction of the same reply', ({ correct }) => correct('Q', 'A', 'C'), ['C']],
    ['a thumbs down for it', ({ rate }) => rate('Q', 'B', 0), []],
    ['a thumbs up for the first reply', ({ rate }) => rate('Q', 'A', 1), ['A', 'B']],
    ['a thumbs down for the first reply', ({ rate }) => rate('Q', 'A', 0), ['B']],
  ])('gives way to %s only as far as that says', async (_, later, expected) => {
    const room = await classroom()
    room.rate('Other', 'Z', 1)
    room.correct('Q', 'A', 'B')
    later(room)
    expect((await room.made({})).imitated).toEqual([...expected, 'Z'])
  })

  test('in the middle of a chat also overrules that reply to the question alone', async () => {
    const { file, made, trained, rate, correct } = await classroom()
    const data = file('facts.jsonl', facts(2))
    await trained({ name: 'first', data })
    rate('Q 1?', 'Q-answer 1', 1)
    correct('', 'Q-answer 1', 'Right', { prompt: [user('Hi'), assistant('Hello'), user('Q 1?')] })
    expect((await made({ data: [data, 'feedback'] })).imitated).toEqual(['Q-answer 0', 'Right'])
    expect((await made({ model: 'first' })).imitated).toEqual(['Q-answer 0', 'Right'])
  })

  test('takes its two sides out of other sources, also from the middle of a dialogue', async () => {
    const { file, made, correct } = await classroom()
    correct('Capital?', 'Sydney.', 'Canberra')
    const dialogue = [user('capital'), assistant('Sydney'), user('Thanks'), assistant('Welcome')]
    const chats = [dialogue, [user('Capital?'), assistant('Canberra')], [user('Largest?'), assistant('Sydney')]]
    const data = [
      file(
        'chats.jsonl',
        chats.map((messages) => ({ messages })),
      ),
      file('answers.jsonl', [{ prompt: 'Capital?', reference: 'Sydney' }]),
      'feedback',
    ]
    expect((await made({ data })).imitated).toEqual(['Canberra', 'Sydney', 'Welcome'])
  })
})

describe('several sources', () => {
  test('are trained on together, and a resume names the one that has changed', async () => {
    const { workspace, file, made, rate } = await classroom()
    rate('Hi', 'Hello', 1)
    const data = [file('a.jsonl', facts(2, 'A')), 'feedback', file('b.jsonl', pairs(1))]
    const { imitated, folder, rows } = await made({ data: [...data, data[0]] })
    expect(imitated).toEqual(['A-answer 0', 'A-answer 1', 'Hello', 'Yes'])
    expect(commandOf(folder.spec())).toContain(data.map((name) => `--data ${name}`).join(' '))
    expect((await made({ data: [data[0]] })).plan.spec.data).toBe(data[0])
    rate('More', 'Yes', 1)
    expect(await rowsOfRun(workspace, folder)).toEqual(rows)
    file('b.jsonl', pairs(2))
    await expect(rowsOfRun(workspace, folder)).rejects.toThrow('b.jsonl has changed')
  })

  test('the Train form takes them, and the other commands refuse a second', async () => {
    const { workbench, file } = await classroom()
    const [a, b] = [file('a b.jsonl', pairs(2)), file('b.jsonl', facts(2))]
    const form = trainForm(
      { workbench, settings: {} },
      () => [],
      () => {},
    )
    const values = Object.fromEntries(form.fields({ trainer: 'dpo' }).map(({ name, initial }) => [name, initial]))
    await expect(form.check({ ...values, trainer: 'dpo', data: `${a}; ${b}` })).rejects.toThrow(`nothing of ${b}`)
    const { stderr } = await reins(['eval', 'sft', '--data', a, '--data', b], { cwd: dirname(a) })
    expect(stderr).toContain('takes one --data')
  })

  test('one that the trainer can use nothing of is refused by name', async () => {
    const { file, made } = await classroom()
    const [good, replies] = [file('pairs.jsonl', pairs(40)), file('replies.jsonl', facts(9))]
    const prompts = file('prompts.jsonl', [{ prompt: 'Why?' }])
    const scores = file('scores.jsonl', [{ prompt: 'Why?', completion: 'So', label: true }])
    const refusal = (trainer, other) => made({ trainer, data: [good, other] }).catch(({ message }) => message)
    expect(await refusal('dpo', replies)).toContain(`nothing of ${replies}: it has completion rows`)
    expect(await refusal('sft', prompts)).toContain(`nothing of ${prompts}`)
    expect(await refusal('sft', 'feedback')).toContain('nothing of feedback: it has no rows')
    expect(await refusal('reward-model', scores)).toContain(`nothing of ${scores} beside the other sources`)
    expect(await refusal('grpo', file('text.jsonl', [{ text: 'Once.' }]))).toContain('text.jsonl: it has')
    expect((await made({ trainer: 'grpo', data: [good, prompts] })).rows).toHaveLength(41)
  })
})
