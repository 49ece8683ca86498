import fc from 'fast-check'
import { expect, onTestFinished, test, vi } from 'vitest'
import { Failure } from '../../src/core/base/errors.ts'
import type { Environment } from '../../src/core/contracts/index.ts'
import { listRuns } from '../../src/core/store/runs/folder.ts'
import { PAUSE_MILLISECONDS } from '../../src/ui/app/keyboard.ts'
import { Form } from '../../src/ui/forms/form.ts'
import { KeyDecoder } from '../../src/ui/terminal/keys.ts'
import { KEYS, pasted } from '../support/terminal.ts'
import { openApp, said, scriptedWorkbench } from '../support/terminal-app.tsx'

const { enter, escape: esc } = KEYS
const WORDS =
  `thanks that the to try at a an and are about bad but be because fine for fast fact false great good get he hello hi
  how here let like no not nice next okay right really Really quite question zero yes you what why very so say stop xylophone
  edit even But No Lee Let's Thanks I don't 2 5 3rd -5 - +1 ? ... (see) [1] é 語`.split(/\s+/)
const sentence = fc
  .tuple(fc.array(fc.constantFrom(...WORDS), { minLength: 1, maxLength: 6 }), fc.constantFrom('', '.', '?', '!'))
  .map(([words, end]) => words.join(' ') + end)
/** One character by itself is a command. */
const words = sentence.filter((text) => /\p{L}.*\p{L}/u.test(text))

const brief: Environment = {
  name: 'brief',
  interactive: true,
  roles: { it: { kind: 'chat' } },
  tasks: () => [],
  run: async (_, stage) => stage.chat('it')((await stage.ask()) ?? ''),
}

/** A chat with one reply, which may never end or may fail. */
async function afterReply(how = 'ends', environment = 'chat') {
  const asked: string[] = []
  let others = 0
  const workbench = await scriptedWorkbench(
    ({ background, messages }) => {
      if (background) return said(`Other ${++others}`)
      asked.push(messages.at(-1)?.content ?? '')
      if (how === 'fails') throw new Failure('Reply failed.')
      return how === 'streams' ? new Promise(() => {}) : said(`Reply ${asked.length}`)
    },
    { brief: () => ({ name: 'brief', environments: [brief] }) },
  )
  const edit = vi.fn((text) => text)
  const opened = openApp(workbench, edit)
  const { app, keyboard } = opened
  app.sessions.start(workbench.config.defaultModel, environment)
  await opened.see(how === 'streams' ? 'cancel reply' : /Reply (1|failed)/, `Hello${enter}`)
  const quit = vi.spyOn(app.host, 'quit')
  const submit = vi.spyOn(Form.prototype, 'submit').mockResolvedValue(false)
  onTestFinished(() => submit.mockRestore())
  const decoder = new KeyDecoder()
  const { feedback, sessions } = workbench.workspace
  return {
    ...opened,
    asked,
    decoder,
    feedback,
    /** The pieces arrive one after another, with no pause between them. */
    type(pieces: Iterable<string>): void {
      for (const piece of pieces) keyboard.take(decoder.push(Buffer.from(piece)))
      keyboard.pause()
    },
    expectNothingDone(): void {
      expect([workbench.config.disabled, app.jobs.all]).toEqual([undefined, []])
      expect([feedback.ratings(), feedback.votes(), listRuns(workbench.workspace)]).toEqual([[], [], []])
      expect(sessions.list()).toHaveLength(1)
      expect([submit, edit, quit].map(({ mock }) => mock.calls.length)).toEqual([0, 0, 0])
      expect(app.mode?.kind).not.toBe('fork')
    },
  }
}

test('"thanks" after a reply is the next message', async () => {
  const { see, asked, expectNothingDone } = await afterReply()
  expect(await see(/Reply 2[\s\S]*Rate it: Ctrl\+Y good/, `thanks${enter}`)).toContain('keys type here')
  expect(asked).toEqual(['Hello', 'thanks'])
  expectNothingDone()
})

test.each([
  ['streams', 'chat'],
  ['fails', 'chat'],
  ['ends', 'brief'],
])('the box keeps the keys when a reply %s in %s, even for a slow typist', async (how, environment) => {
  const { app, type, expectNothingDone, feedback } = await afterReply(how, environment)
  await fc.assert(
    fc.asyncProperty(sentence, async (text) => {
      for (const character of text + enter) type(character)
      await new Promise(setImmediate)
      expect([app.mode?.kind, app.stray, app.tabName]).toEqual(['message', undefined, 'sessions'])
    }),
    { numRuns: 20 },
  )
  expectNothingDone()
  expect(feedback.everything()).toEqual([])
})

test('what is typed during a reply is kept, and Esc cancels the reply and stays in the box', async () => {
  const { see, screen, asked } = await afterReply('streams')
  await expect.poll(() => asked).toEqual(['Hello'])
  expect(screen(`shorter${enter}`)).toMatch(/│ shorter[\s\S]*Not sent yet/)
  await see(/cancelled[\s\S]*keys type here/, esc)
  screen(` please${enter}`)
  await expect.poll(() => asked).toEqual(['Hello', 'shorter please'])
})

test.each([
  ['Sessions', ''],
  ['Review', '2'],
  ['Runs', '3'],
  ['Models', '4'],
  ['Plugins', '5'],
  ['Data', '6'],
  ['the training form', 't'],
])('outside the box, in %s, a sentence does nothing, key by key or in one piece', async (_, keys) => {
  const { app, screen, type, asked, expectNothingDone } = await afterReply()
  await expect.poll(() => app.review.queue?.ready).toBeGreaterThan(1)
  screen(esc + keys)
  const { mode, tabName } = app
  await fc.assert(
    fc.asyncProperty(words, fc.boolean(), async (text, isMerged) => {
      type(isMerged ? [text + enter] : text + enter)
      await new Promise(setImmediate)
      expectNothingDone()
      expect([asked.length, app.sessions.list.items.length]).toEqual([1, 1])
      app.sessions.current?.draft.set('')
      Object.assign(app, { mode, tabName, stray: undefined, pages: [] })
    }),
    { numRuns: 300, seed: 1, examples: WORDS.filter((word) => /\p{L}{2}/u.test(word)).map((word) => [word, false]) },
  )
})

test('a line that was typed outside the box is shown, and Enter moves it there unsent', async () => {
  const { screen, type, asked, feedback } = await afterReply()
  expect(screen(`${esc}+`)).toMatch(/✓ good[\s\S]*keys are commands/)
  type('thanks')
  expect(screen(' a lot')).toContain('Typed outside a text box: thanks a lot')
  expect(screen(enter)).toMatch(/keys type here.*\n.*│ thanks a lot/)
  expect([asked.length, feedback.ratings().length]).toEqual([1, 1])
})

test('a letter that spends acts once no other has followed it, and a slip of the finger is forgotten', async () => {
  const { app, screen, keyboard } = await afterReply()
  screen(esc)
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'setImmediate'] })
  onTestFinished(() => void vi.useRealTimers())
  keyboard.take([{ name: 'w', text: 'w' }])
  expect(app.stray?.text).toBe('w')
  vi.advanceTimersByTime(2100)
  keyboard.take([{ name: 'f', text: 'f' }])
  expect([app.stray, app.mode]).toEqual([undefined, undefined])
  vi.advanceTimersByTime(PAUSE_MILLISECONDS + 10)
  expect(app.mode?.kind).toBe('fork')
})

test('a word that is typed slowly outside the box neither spends nor votes', async () => {
  const { app, screen, keyboard, expectNothingDone } = await afterReply()
  screen(esc)
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'setImmediate'] })
  onTestFinished(() => void vi.useRealTimers())
  for (const letter of 'far') {
    keyboard.take([{ name: letter, text: letter }])
    vi.advanceTimersByTime(600)
    expect(app.mode).toBeUndefined()
  }
  expect(app.stray?.text).toBe('far')
  expectNothingDone()
})

test('a paste without marks keeps its lines and tabs and is not sent, wherever its later pieces end', async () => {
  const { app, type, asked, expectNothingDone } = await afterReply()
  type(['first\r\tfor a\r\nthi', 'rd\r', '+ 4\r'])
  await new Promise(setImmediate)
  expect([app.sessions.current?.draft.text, asked.length]).toEqual(['first\n\tfor a\nthird\n+ 4\n', 1])
  expectNothingDone()
})

test('outside the box a paste goes into it, and in a form the line ends of one accept nothing', async () => {
  const { app, screen, type, expectNothingDone } = await afterReply()
  screen(esc + pasted('a fine text'))
  expect([app.mode?.kind, app.sessions.current?.draft.text]).toEqual(['message', 'a fine text'])
  screen(`${esc}t${KEYS.down}`)
  type(['one\rtwo\r'])
  expect(screen()).toMatch(/model +one two/)
  expectNothingDone()
})

test('Alt moves and deletes by word, and no chord leaves the box, even if its end is late', async () => {
  const { app, type, keyboard, decoder, expectNothingDone } = await afterReply()
  type(['one twö.three', '\x1bb\x1b[1;3D', '<', '\x1bf', '>', '\x1bd', ' four', '\x1b\x7f'])
  expect(app.sessions.current?.draft.text).toBe('one <twö> ')
  for (const character of 'acefhnqrtz+-=123') type([esc + character])
  for (const tail of ['b', 'f', '[D']) {
    keyboard.take([...decoder.push(Buffer.from(esc)), ...decoder.flush()])
    type([tail])
  }
  type('!')
  expect([app.mode?.kind, app.sessions.current?.draft.text]).toEqual(['message', 'one <tw!ö> '])
  expectNothingDone()
})
