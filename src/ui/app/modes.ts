import type { Form } from '../forms/form.ts'
import { type Command, unless } from '../kit/command.ts'
import type { Editor } from '../kit/editor.ts'
import type { App } from './app.ts'
import { leaveMode } from './everywhere.ts'

const CANCEL = ['escape', 'ctrl+c']

function editing(keys: string[], help: string, change: (editor: Editor) => void): Command {
  return { keys, help, run: (app) => app.edit(change) }
}

export const text: Command[] = [
  editing(['left'], 'Move left', (editor) => editor.moveTo(editor.left)),
  editing(['right'], 'Move right', (editor) => editor.moveTo(editor.right)),
  {
    ...editing(['alt+left', 'ctrl+left', 'alt+b'], 'Move a word left', (editor) => editor.moveTo(editor.wordLeft)),
    label: 'Alt+← Alt+B',
  },
  {
    ...editing(['alt+right', 'ctrl+right', 'alt+f'], 'Move a word right', (editor) => editor.moveTo(editor.wordRight)),
    label: 'Alt+→ Alt+F',
  },
  editing(['home', 'ctrl+a'], 'Go to the start of the line', (editor) => editor.moveTo(editor.lineStart)),
  editing(['end', 'ctrl+e'], 'Go to the end of the line', (editor) => editor.moveTo(editor.lineEnd)),
  editing(['backspace'], 'Delete backwards', (editor) => editor.deleteTo(editor.left)),
  editing(['delete'], 'Delete forwards', (editor) => editor.deleteTo(editor.right)),
  editing(['alt+backspace'], 'Delete the word before the cursor', (editor) => editor.deleteTo(editor.wordLeft)),
  {
    ...editing(['alt+d', 'alt+delete', 'ctrl+delete'], 'Delete the word after it', (editor) =>
      editor.deleteTo(editor.wordRight),
    ),
    label: 'Alt+D Alt+Delete',
  },
  editing(['ctrl+w'], 'Delete back to a space', (editor) => editor.deleteTo(editor.afterSpace)),
  editing(['ctrl+u'], 'Delete to the start of the line', (editor) => editor.deleteTo(editor.lineStart)),
  editing(['ctrl+k'], 'Delete to its end', (editor) => editor.deleteTo(editor.lineEnd)),
]

export const cancelReply: Command = {
  keys: CANCEL,
  hint: 'cancel reply',
  help: 'Cancel the reply that is arriving',
  when: ({ sessions }) => sessions.isReplying,
  run: ({ sessions }) => sessions.current?.live?.cancelReply(),
}

export const message: Command[] = [
  {
    keys: ['enter'],
    hint: 'send',
    help: 'Send it. The keys stay in the box',
    blocked: ({ sessions: { current, canContinue, isAnswering } }) =>
      unless(canContinue, 'This session has ended. Press Esc, then n for a new one.') ??
      unless(!current?.live?.choice, 'Press Esc, then c to choose an action first.') ??
      unless(!isAnswering, 'Not sent yet: wait for the reply to end, or press Esc to cancel it.') ??
      unless(/\S/.test(current?.draft.text ?? ''), 'Type something first.'),
    run: ({ sessions }) => sessions.send(),
  },
  { ...cancelReply, when: ({ sessions }) => sessions.isAnswering },
  {
    keys: CANCEL,
    hint: 'leave the box',
    help: 'Otherwise leave the box, to rate and to use the other single keys. The draft is kept',
    when: ({ sessions }) => !sessions.isAnswering,
    run: leaveMode,
  },
  {
    keys: ['tab', 'shift+tab'],
    hint: ({ sessions }) => (sessions.isAnswering ? 'leave the box' : ''),
    help: 'Leave the box, even while a reply arrives',
    run: leaveMode,
  },
  { ...editing(['alt+enter', 'ctrl+j'], 'Start a new line', (editor) => editor.insert('\n')), hint: 'new line' },
  editing(['up'], 'Move up a line', (editor) => editor.moveTo(editor.above)),
  editing(['down'], 'Move down a line', (editor) => editor.moveTo(editor.below)),
  {
    keys: ['pageup', 'pagedown'],
    help: 'Scroll the session',
    run: ({ sessions }, { name }) => sessions.moveInDetail(name === 'pageup' ? 'pageUp' : 'pageDown'),
  },
]

const hasBox = ({ place, mode, sessions }: App) =>
  place === 'sessions' && !mode && sessions.canContinue && !sessions.isPaused

export const stray: Command[] = [
  {
    keys: ['enter'],
    hint: (app) => (hasBox(app) ? 'move it to the message box' : ''),
    help: 'Move it to the message box, unsent, where there is one. Otherwise drop it',
    run(app) {
      const { text = '' } = app.stray ?? {}
      app.stray = undefined
      if (hasBox(app)) app.sessions.type(text)
      else app.say('No text box had the keys, so that did nothing.')
    },
  },
  { keys: CANCEL, hint: 'drop it', help: 'Drop it', run: (app) => (app.stray = undefined) },
]

export const choice: Command[] = [
  {
    keys: [...'123456789'],
    label: '1-9',
    hint: 'choose',
    help: 'Take the action with that number',
    run: (app, { name }) => {
      const offered = app.sessions.current?.live?.choice
      if (!offered?.options[Number(name) - 1]?.allowed) return
      leaveMode(app)
      offered.choose(Number(name) - 1)
    },
  },
  { keys: CANCEL, hint: 'later', help: 'Choose later, to read or rate first', run: leaveMode },
]

/** What rates the selected reply: the page of samples if that is open, and otherwise Sessions. */
const raterOf = ({ page, sessions }: App) => (page?.place === 'samples' ? page : sessions.ratings)

export function ratingKeys(blocked: Command['blocked']): Command[] {
  const takeBack = (app: App) => raterOf(app).undo()
  const thumbs = (value: number) => ({ blocked, takeBack, run: (app: App) => raterOf(app).rate('thumbs', value) })
  const askForScore = (app: App) => (app.mode = { kind: 'score' })
  return [
    { keys: ['+'], hint: 'good', help: 'Thumbs up for the selected reply', ...thumbs(1) },
    { keys: ['-'], hint: 'bad', help: 'Thumbs down', ...thumbs(0) },
    { keys: ['r'], hint: 'score', help: 'Score it: then press 1 to 5', blocked, run: askForScore },
  ]
}

export const score: Command[] = [
  {
    keys: ['1', '2', '3', '4', '5'],
    label: '1-5',
    hint: 'score',
    help: 'Give the score, from 1 (worst) to 5 (best)',
    run: (app, { name }) => {
      leaveMode(app)
      raterOf(app).rate('score', Number(name))
    },
  },
  { keys: CANCEL, hint: 'cancel', help: 'Give none', run: leaveMode },
]

/** These commands are looked up only while a form is open. */
const formOf = (app: App) => app.mode as Form

export const form: Command[] = [
  {
    keys: ['enter'],
    hint: (app) => formOf(app).spec.verb,
    help: 'Accept the values',
    blocked: (app) => unless(!formOf(app).busy, 'One moment.'),
    run: async (app) => {
      const open = formOf(app)
      if ((await open.submit()) && app.mode === open) leaveMode(app)
    },
  },
  {
    keys: ['up', 'down', 'tab', 'shift+tab'],
    label: '↑ ↓ Tab',
    hint: 'field',
    help: 'Go to another field. Typing there replaces its value',
    run: (app, { name }) => formOf(app).step(name === 'down' || name === 'tab' ? 1 : -1),
  },
  {
    keys: ['left', 'right'],
    label: '← →',
    hint: 'choose',
    help: "Go through a field's choices",
    when: (app) => formOf(app).canPick,
    run: (app, { name }) => formOf(app).pick(name === 'left' ? -1 : 1),
  },
  { keys: CANCEL, hint: 'close', help: 'Close the form', run: leaveMode },
]

export const filter: Command[] = [
  { keys: ['enter'], hint: 'keep', help: 'Keep the filter', run: leaveMode },
  {
    keys: ['up', 'down'],
    label: '↑ ↓',
    hint: 'move',
    help: 'Move in the list',
    run: (app, { name }) => app.move(name === 'up' ? 'up' : 'down'),
  },
  {
    keys: CANCEL,
    hint: 'clear',
    help: 'Clear the filter',
    run: (app) => {
      app.edit((editor) => editor.set(''))
      leaveMode(app)
    },
  },
]

export const question: Command[] = [
  {
    keys: ['y'],
    hint: ({ mode }) => `yes, ${mode?.kind === 'question' && mode.verb}`,
    help: 'Yes',
    waits: true,
    run: (app) => {
      const { mode } = app
      leaveMode(app)
      if (mode?.kind === 'question') mode.onYes()
    },
  },
  { keys: ['n', ...CANCEL], hint: 'no', help: 'No', run: leaveMode },
]
