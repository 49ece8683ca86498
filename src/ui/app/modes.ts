/** The keys of the modes that belong to no one feature. */
import type { Editor } from '../kit/editor.ts'
import { CANCEL, type Command } from '../shell/command.ts'
import { type Feature, leaveMode, scroll } from '../shell/keys.ts'

const RESULTS_WIDTH = 120

function editing(keys: string[], help: string, change: (editor: Editor) => void): Command<Feature> {
  return { keys, help, run: ({ shell }) => shell.edit(change) }
}

export const text: Command<Feature>[] = [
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

export const score: Command<Feature>[] = [
  {
    keys: ['1', '2', '3', '4', '5'],
    label: '1-5',
    hint: 'score',
    help: 'Give the score, from 1 (worst) to 5 (best)',
    run: ({ shell }, { name }) => {
      const { mode } = shell
      shell.mode = undefined
      if (mode?.kind === 'score') mode.onScore(Number(name))
    },
  },
  { keys: CANCEL, hint: 'cancel', help: 'Give none', run: leaveMode },
]

export const filter: Command<Feature>[] = [
  { keys: ['enter'], hint: 'keep', help: 'Keep the filter', run: leaveMode },
  {
    keys: ['up', 'down'],
    label: '↑ ↓',
    hint: 'move',
    help: 'Move in the list',
    run: ({ shell }, { name }) => shell.move(name === 'up' ? 'up' : 'down'),
  },
  {
    keys: CANCEL,
    hint: 'clear',
    help: 'Clear the filter',
    run: ({ shell }) => {
      shell.edit((editor) => editor.set(''))
      shell.mode = undefined
    },
  },
]

export const question: Command<Feature>[] = [
  {
    keys: ['y'],
    hint: ({ shell: { mode } }) => `yes, ${mode?.kind === 'question' && mode.verb}`,
    help: 'Yes',
    waits: true,
    run: ({ shell }) => {
      const { mode } = shell
      shell.mode = undefined
      return mode?.kind === 'question' && mode.onYes()
    },
  },
  { keys: ['n', ...CANCEL], hint: 'no', help: 'No', run: leaveMode },
]

export const help: Command<Feature>[] = [
  {
    keys: ['escape', '?', 'q', 'ctrl+c'],
    hint: 'close',
    help: 'Close the help',
    run: ({ shell }) => (shell.mode = shell.mode?.kind === 'help' ? shell.mode.over : undefined),
  },
  scroll,
]

export const results: Command<Feature>[] = [
  { keys: ['escape', 'q', 'ctrl+c'], hint: 'close', help: 'Close them', run: leaveMode },
  scroll,
  {
    keys: ['y'],
    hint: 'copy',
    help: 'Copy them',
    run: ({ shell }) =>
      shell.mode?.kind === 'results' && shell.copy(['the results', [shell.mode.text(RESULTS_WIDTH)].flat().join('\n')]),
  },
]
