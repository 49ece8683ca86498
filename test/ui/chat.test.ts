import { readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { stripVTControlCharacters } from 'node:util'
import { expect, test } from 'vitest'
import { loadRows } from '../../src/core/data/catalog.ts'
import { Workspace } from '../../src/core/store/workspace.ts'
import { widthOf } from '../../src/ui/text/lines.ts'
import { markdownLines } from '../../src/ui/text/markdown.ts'
import { accent, bold } from '../../src/ui/text/style.ts'
import { KEYS } from '../support/terminal.ts'
import { openApp, said, scriptedWorkbench } from '../support/terminal-app.tsx'
import { storeChat } from '../support/terminal-workspace.ts'

const { enter, up, down, escape: esc } = KEYS
const drawn = (text: string, width = 30) =>
  markdownLines(text, width).map((line) => stripVTControlCharacters(line).trimEnd())

async function chat(reply = ({ messages }) => said(`Heard ${messages.at(-1).content}`), edit = undefined) {
  const workbench = await scriptedWorkbench(reply)
  const opened = openApp(workbench, edit)
  await opened.see('Enter send', `n${enter}`)
  return { ...opened, workspace: workbench.workspace, draft: () => opened.app.sessions.current.draft.text }
}

test('Markdown is drawn, and what only looks like it is left alone', () => {
  expect(markdownLines('A **bold** `word`', 30)).toEqual([`A ${bold('bold')} ${accent('word')}`])
  expect(drawn('## Title\n- one two three four five six seven\n> said')).toEqual([
    'Title',
    '• one two three four five six',
    '  seven',
    '│ said',
  ])
  expect(drawn('| a | b |\n|--|--:|\n| 語 | x \\| y |')).toEqual(['a  │ b', '───┼──────', '語 │ x | y'])
  const code = 'def __init__(a_b_):\n    return 2*3*4 + 2**3**4\n\\(x\\) <b> &amp; [a](b) **open'
  expect(drawn(code, 60).join('\n')).toBe(code)
  for (const line of ['SELECT *, COUNT(*) FROM t', 'cp src/**/*.ts lib/**/*.js', 'ls */*.txt', 'a = b *c*d'])
    expect(drawn(line)).toEqual([line])
  expect(drawn('*so* (**$5**) 是**粗**字')).toEqual(['so ($5) 是粗字'])
  const wide = drawn(`| one | two |\n|-|-|\n| ${'word '.repeat(20)}| ${'x'.repeat(50)} |`)
  expect([Math.max(...wide.map(widthOf)), wide.join().match(/word/g).length]).toEqual([30, 20])
})

test('a reply is rated from the box, the history keeps the draft, and the wheel only scrolls', async () => {
  const { see, screen, keyboard, workspace, draft } = await chat(undefined, (text) => `${text}, edited\n`)
  for (const text of ['one', 'two', 'three']) await see(new RegExp(`Heard ${text}[\\s\\S]*Rate it`), text + enter)
  expect(screen('half\x0e')).toMatch(/✗ bad[\s\S]*keys type here/)
  expect(workspace.feedback.ratings()).toMatchObject([{ value: 0, answer: { text: 'Heard three' } }])
  keyboard.take(new Array(9).fill({ name: 'up' }))
  expect([screen().includes('Heard one'), draft()]).toEqual([true, 'half'])
  expect([up, up, down, down].map((key) => screen(key) && draft())).toEqual(['three', 'two', 'three', 'half'])
  await see(/Heard three[\s\S]*Rate it/, up + enter)
  screen('\x07')
  expect(draft()).toBe('half, edited')
})

test('long reasoning is folded until asked for, and Markdown can be seen as it was written', async () => {
  const { see, screen } = await chat(() => said('**Yes**', Array.from({ length: 9 }, (_, n) => `step ${n}`).join('\n')))
  expect(await see('5 more lines', `Hi${enter}`)).not.toMatch(/step 8|\*\*/)
  expect(screen(`${esc}ZM`)).toMatch(/step 8[\s\S]*\*\*Yes\*\*/)
})

test('a session is renamed, exported as data, and deleted from the disk, while its rating and other sessions stay', async () => {
  const { see, screen, fill, workspace } = await chat()
  await see(/Heard first[\s\S]*Rate it/, `first${enter}`)
  await see(/Heard private[\s\S]*Rate it/, `\x19private${enter}`)
  await see('│ Mine ', `${esc}\x12Mine${enter}`)
  const other = new Workspace(workspace.root)
  expect(other.sessions.list()).toMatchObject([{ title: 'Mine' }])

  const out = join(dirname(workspace.root), 'chat.jsonl')
  await see('Export the session', 'E')
  fill({ out })
  await see('Wrote the session', enter)
  const [row] = await loadRows(workspace, out)
  expect([...row.prompt, ...row.completion].map(({ content }) => content)).toEqual([
    'first',
    'Heard first',
    'private',
    'Heard private',
  ])
  await see('Export the session', 'E')
  fill({ out })
  await see(/is\s+there\s+already/, enter)

  storeChat(other, 'Another', ['Stays'])
  expect(screen(`${esc}Dy`)).not.toContain('Mine')
  expect(readFileSync(workspace.path('sessions.jsonl'), 'utf8')).not.toMatch(/private|Mine/)
  for (const each of [other, new Workspace(workspace.root)])
    expect([each.sessions.list().length, each.feedback.ratings().length, each.problems()]).toEqual([1, 1, []])
})

test('a session that was deleted elsewhere is not written again', async () => {
  const { see, workspace } = await chat()
  await see(/Heard secret[\s\S]*Rate it/, `secret${enter}`)
  workspace.sessions.delete(workspace.sessions.list()[0].id)
  await see('has been deleted', `more${enter}`)
  expect(workspace.sessions.list()).toEqual([])
})
