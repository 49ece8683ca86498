import stringWidth from 'string-width'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { Failure } from '../../src/core/base/errors.ts'
import type { ChatRequest, Environment } from '../../src/core/contracts/index.ts'
import { environmentsOf } from '../../src/ui/forms/fields.ts'
import { KEYS, pasted } from '../support/terminal.ts'
import { openApp, said, scriptedWorkbench } from '../support/terminal-app.tsx'

const { enter, escape: esc } = KEYS
const echo = ({ messages }: ChatRequest) => said(`Heard ${messages.at(-1)?.content}`)

async function startChat(reply: Parameters<typeof scriptedWorkbench>[0] = echo) {
  const workbench = await scriptedWorkbench(reply)
  const opened = openApp(workbench)
  await opened.see('Enter send', `n${enter}`)
  return { ...opened, workbench }
}

test('a message is edited over several lines, survives Esc, and is sent only by Enter', async () => {
  const { screen, see, workbench } = await startChat()
  screen(`wrong\x15one oops\x17two\x1b\rthree\n${pasted('\tfour\r5👩‍💻')}\x7f\x1b[A\x01>\x05!`)
  expect(screen(esc)).toMatch(/Draft[\s\S]*one two/)
  await see('Rate it:', `i${enter}`)
  expect(workbench.workspace.sessions.list()[0].journal[0]).toMatchObject({ text: 'one two\nthree\n>\tfour!\n5' })
})

test('a reply streams with its reasoning dim and apart, and Esc cancels it', async () => {
  const { see, styled } = await startChat(({ onText }) => {
    onText?.({ content: 'Once upon', reasoning: 'A story, then.' })
    return new Promise(() => {})
  })
  await see(/Once upon[\s\S]*Esc cancel reply/, `Go${enter}`)
  expect(styled()).toContain('\x1b[2m┊ A story, then.')
  await see(/Once upon.*\n.*cancelled/, esc)
})

test('escapes, tabs and wide characters from a model leave the frame as it is', async () => {
  const { see, styled } = await startChat(() => said(`\x1b[2J\x1b[31mred\x1b]0;title\x07\ta\rb ${'語🙂'.repeat(40)}`))
  const lines = (await see('Rate it:', `Hi${enter}`)).split('\n')
  expect(lines).toHaveLength(24)
  expect(lines.slice(1, -2).map((line) => stringWidth(line))).toEqual(new Array(21).fill(80))
  for (const raw of ['\x1b[2J', '\x1b[31m', '\x07', '\t', '\r']) expect(styled()).not.toContain(raw)
})

test('an earlier reply is selected and rated, and in a later window the session goes on', async () => {
  const { see, screen, workbench } = await startChat()
  await see(/Heard one[\s\S]*Rate it/, `one${enter}`)
  await see(/Heard two[\s\S]*Rate it/, `two${enter}`)
  expect(screen(`${esc}k-jr5`)).toMatch(/Heard one.*\n.*✗ bad[\s\S]*Heard two.*\n.*5 of 5/)

  const later = openApp(workbench)
  expect(later.screen('z')).toContain('Your score 5 of reply 2 is undone')
  expect(workbench.workspace.feedback.ratings()).toMatchObject([{ value: 0, answer: { text: 'Heard one' } }])
  await later.see('Heard three', `ithree${enter}`)
  expect(workbench.workspace.sessions.list()).toHaveLength(1)
})

test('undo acts on the session in view, shows the reply and says what it undid', async () => {
  const { see, screen, workbench } = await startChat()
  const { feedback } = workbench.workspace
  await see(/Heard one[\s\S]*Rate it/, `one${enter}`)
  await see(/Heard two[\s\S]*Rate it/, `${esc}+itwo${enter}`)
  await see('Enter send', `${esc}n${enter}`)
  await see(/Heard other[\s\S]*Rate it/, `other${enter}`)
  expect(screen(`${esc}z`)).toMatch(/Heard other[\s\S]*no rating to undo in this session/)
  screen('-')
  expect(feedback.ratings()).toHaveLength(2)

  expect(screen(`${esc}jz`)).toMatch(/▌ Heard one[\s\S]*Your rating "good" of reply 1 is undone/)
  expect(feedback.ratings()).toMatchObject([{ answer: { text: 'Heard other' } }])
})

test('a reply that is longer than the window scrolls to both of its ends', async () => {
  const { see, screen } = await startChat(() =>
    said(Array.from({ length: 60 }, (_, line) => `line ${line}.`).join('\n')),
  )
  expect(await see('line 59.', `Count${enter}`)).not.toContain('line 0.')
  expect(screen(esc + 'k'.repeat(20))).toContain('line 0.')
  expect(screen('G')).toContain('line 59.')
})

test('a failure is one line with a key to retry, and the message is not lost', async () => {
  let down = true
  const { see } = await startChat((request) =>
    down ? Promise.reject(new Failure('The server is down.')) : echo(request),
  )
  await see(/The server is down\..*\n.*Press Esc, then R/, `Hello${enter}`)
  down = false
  await see('Heard Hello', `${esc}R`)
})

test('a download shows its progress until it is over', async () => {
  const { screen, workbench } = await startChat()
  workbench.onActivity({ text: 'Downloading it', done: 50e6, total: 200e6, unit: 'bytes' })
  expect(screen()).toMatch(/Downloading it ━{10}─{30} 50\/200 MB/)
  workbench.onActivity({ text: 'Downloading it', done: 200e6, total: 200e6, unit: 'bytes' })
  expect(screen()).not.toContain('Downloading')
})

test("a plugin's tool calls and blocks appear in the transcript", async () => {
  const add = { name: 'add', description: 'Adds', parameters: z.object({}), run: () => 42 }
  const sums: Environment = {
    name: 'sums',
    roles: { solver: { kind: 'chat' } },
    tasks: () => [{ id: '1', prompt: 'Add them.' }],
    async run({ prompt }, stage) {
      await stage.chat('solver', { tools: [add] })(prompt)
      stage.show(() => [{ kind: 'table', columns: ['sum', 'right'], rows: [[42, 'yes']] }])
      return null
    },
  }
  const call = { role: 'assistant' as const, content: '', toolCalls: [{ id: '1', name: 'add', arguments: '{}' }] }
  const workbench = await scriptedWorkbench(
    ({ messages }) => (messages.length === 1 ? { message: call, finish: 'stop' } : said('It is 42.')),
    { sums: () => ({ name: 'sums', environments: [sums] }) },
  )
  const { see, screen } = openApp(workbench)
  const place = environmentsOf(workbench.plugins).findIndex(({ name }) => name === 'sums')
  await see(/environment +sums/, `n${KEYS.down}${'\x1b[C'.repeat(place)}`)
  expect(await see('The episode ended', enter)).toMatch(/→ add \{\}[\s\S]*← add 42[\s\S]*sum +right.*\n.*42 +yes/)
  expect(screen('i')).toContain('This session has ended')
})
