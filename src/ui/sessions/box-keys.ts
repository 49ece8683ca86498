/** The keys of the message box, and of what takes its place. */
import type { Editor } from '../kit/editor.ts'
import { CANCEL, type Command, unless } from '../shell/command.ts'
import { leaveMode } from '../shell/keys.ts'
import { cancelReply, needsReply } from './keys.ts'
import type { SessionsTab } from './state.ts'

function editing(
  keys: string[],
  help: string,
  change: (editor: Editor, tab: SessionsTab) => void,
): Command<SessionsTab> {
  return { keys, help, run: (tab) => tab.shell.edit((editor) => change(editor, tab)) }
}

function thumbs(key: string, value: number, hint: string, help: string): Command<SessionsTab> {
  return { keys: [key], hint, help, blocked: needsReply, run: ({ ratings }) => ratings.rate('thumbs', value) }
}

export const message: Command<SessionsTab>[] = [
  {
    keys: ['enter'],
    hint: 'send',
    help: 'Send it. The keys stay in the box',
    blocked: ({ current, canContinue, isAnswering }) =>
      unless(canContinue, 'This session has ended. Press Esc, then n for a new one.') ??
      unless(!current?.live?.choice, 'Press Esc, then c to choose an action first.') ??
      unless(!isAnswering, 'Not sent yet: wait for the reply to end, or press Esc to cancel it.'),
    run: (tab) => (/\S/.test(tab.current?.draft.text ?? '') ? tab.send() : tab.shell.say('Type something first.')),
  },
  { ...cancelReply, when: ({ isAnswering }) => isAnswering },
  thumbs('ctrl+y', 1, 'good', 'Thumbs up for the reply, without leaving the box'),
  thumbs('ctrl+n', 0, 'bad', 'Thumbs down, likewise'),
  {
    keys: CANCEL,
    hint: 'leave the box',
    help: 'Otherwise leave the box, to use the single keys. The draft is kept',
    when: ({ isAnswering }) => !isAnswering,
    run: leaveMode,
  },
  {
    keys: ['tab', 'shift+tab'],
    hint: ({ isAnswering }) => (isAnswering ? 'leave the box' : ''),
    help: 'Leave the box, even while a reply arrives',
    run: leaveMode,
  },
  { ...editing(['alt+enter', 'ctrl+j'], 'Start a new line', (editor) => editor.insert('\n')), hint: 'new line' },
  {
    ...editing(['ctrl+g'], 'Write the message in $EDITOR', (editor, { shell }) =>
      editor.replaceAll(shell.host.edit(editor.text)),
    ),
    hint: 'editor',
  },
  {
    keys: ['up', 'down'],
    label: '↑ ↓',
    help: 'Move a line. Past the first or the last, go through the messages that you have sent',
    run: (tab, { name, isWheel }) => tab.moveInBox(name === 'up' ? 'up' : 'down', isWheel),
  },
  {
    keys: ['pageup', 'pagedown'],
    help: 'Scroll the session',
    run: (tab, { name }) => tab.moveInDetail(name === 'pageup' ? 'pageUp' : 'pageDown'),
  },
]

const hasBox = ({ shell, canContinue, isPaused }: SessionsTab) =>
  shell.place === 'sessions' && !shell.mode && canContinue && !isPaused

export const stray: Command<SessionsTab>[] = [
  {
    keys: ['enter'],
    hint: (tab) => (hasBox(tab) ? 'move it to the message box' : ''),
    help: 'Move it to the message box, unsent, where there is one. Otherwise drop it',
    run(tab) {
      const { shell } = tab
      const { text = '' } = shell.stray ?? {}
      shell.stray = undefined
      if (hasBox(tab)) tab.type(text)
      else shell.say('No text box had the keys, so that did nothing.')
    },
  },
  { keys: CANCEL, hint: 'drop it', help: 'Drop it', run: ({ shell }) => (shell.stray = undefined) },
]

export const choice: Command<SessionsTab>[] = [
  {
    keys: [...'123456789'],
    label: '1-9',
    hint: 'choose',
    help: 'Take the action with that number',
    run: (tab, { name }) => {
      const offered = tab.current?.live?.choice
      if (!offered?.options[Number(name) - 1]?.allowed) return
      leaveMode(tab)
      offered.choose(Number(name) - 1)
    },
  },
  { keys: CANCEL, hint: 'later', help: 'Choose later, to read or rate first', run: leaveMode },
]
