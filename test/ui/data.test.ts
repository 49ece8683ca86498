import { readFileSync, writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { rateTurn } from '../../src/core/app/sessions/rate.ts'
import { loadRows } from '../../src/core/data/catalog.ts'
import { editRow } from '../../src/core/data/edit-row.ts'
import { addRows } from '../../src/core/data/import.ts'
import { KEYS } from '../support/terminal.ts'
import { openApp, said, scriptedWorkbench } from '../support/terminal-app.tsx'
import { chatOf } from '../support/terminal-workspace.ts'

const { enter, escape: esc } = KEYS
const rowOf = (n, padding = '') => ({
  kind: 'completion',
  prompt: [{ role: 'user', content: `Question ${n}${padding}` }],
  completion: [{ role: 'assistant', content: `Answer ${n}` }],
})

async function withRows(rows) {
  const workbench = await scriptedWorkbench(() => said(''))
  addRows(workbench.workspace, 'mine', rows)
  const opened = openApp(workbench)
  await opened.see('─ Row 1 ', `6j${enter}`)
  const { workspace } = workbench
  return { ...opened, workspace, bytes: () => readFileSync(workspace.path('datasets', 'mine.jsonl'), 'utf8') }
}

test('a row shows its tool calls and what carries loss, and its arguments stay JSON', async () => {
  const call = { role: 'assistant', content: '', toolCalls: [{ id: '1', name: 'look', arguments: '{"for":"it"}' }] }
  const completion = [
    call,
    { role: 'tool', content: 'Found.', toolCallId: '1' },
    { role: 'assistant', content: 'Aside', weight: 0 },
  ]
  const { see, screen, fill } = await withRows([{ ...rowOf(1), completion }])
  expect(screen()).toMatch(/ {3}Question 1[\s\S]*▌ → look \{"for":"it"\}[\s\S]* {3}Found\.[\s\S]*assistant no loss/)
  screen('e')
  fill({ '→ look': 'x' })
  await see('must be JSON', enter)
})

test.each([
  ['in memory', 30, ''],
  ['on the disk', 3000, ' '.repeat(1500)],
])(
  'of rows that are %s, one is found, fixed and dropped, and undoing gives back the same bytes',
  async (_, count, padding) => {
    const { see, screen, fill, workspace, bytes } = await withRows(
      Array.from({ length: count }, (_, n) => rowOf(n + 1, padding)),
    )
    const [before, stored] = [bytes(), await loadRows(workspace, 'mine')]
    await see(/─ Row 27 /, `/answer 27${enter}`)
    screen('e')
    fill({ user: '?', assistant: '\x1b\rMore' })
    await see('Row 27 is fixed', enter)
    const fixed = { ...rowOf(27, `${padding}?`), completion: [{ role: 'assistant', content: 'Answer 27\nMore' }] }
    expect(await loadRows(workspace, 'mine')).toEqual(stored.with(26, { ...stored[26], ...fixed }))
    await see('Drop row 1 of mine?', `${esc}gD`)
    await see('Row 1 is dropped', 'y')
    expect(await loadRows(workspace, 'mine')).toHaveLength(count - 1)
    await see('Row 1 is as it was', 'z')
    await see('Row 27 is as it was', 'z')
    expect(bytes() === before).toBe(true)
  },
)

test('a row that has changed meanwhile is left alone, and a drop is undone after rows were added', async () => {
  const { workspace, bytes } = await withRows([rowOf(1), rowOf(2)])
  const [first] = await loadRows(workspace, 'mine')
  const undo = await editRow(workspace, 'mine', { position: 0, was: first })
  await expect(editRow(workspace, 'mine', { position: 0, was: first })).rejects.toThrow('has changed since')
  addRows(workspace, 'mine', [rowOf(3)])
  await undo()
  expect(bytes().match(/Question \d/g)).toEqual(['Question 1', 'Question 2', 'Question 3'])
  const again = await editRow(workspace, 'mine', { position: 0, was: first })
  writeFileSync(workspace.path('datasets', 'mine.jsonl'), bytes().replace('Answer 2', 'Another answer'))
  await expect(again()).rejects.toThrow('has changed since')
})

test('the feedback is a dataset, and dropping its row takes the rating back', async () => {
  const workbench = await scriptedWorkbench(() => said(''))
  const record = chatOf('Hello', ['Hi'])
  rateTurn(workbench.workspace, record, record.journal[1], 'thumbs', 1)
  const { see } = openApp(workbench)
  await see('Hello → Hi', '6')
  await see('Take back the 1 rating or vote', `${enter}D`)
  await see('Press n to import', 'y')
  expect(workbench.workspace.feedback.ratings()).toEqual([])
})
