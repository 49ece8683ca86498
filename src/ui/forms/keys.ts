import { CANCEL, type Command, unless } from '../shell/command.ts'
import { type Feature, leaveMode } from '../shell/keys.ts'
import type { Form } from './form.ts'

type State = Feature & { form: Form }

const hasList = ({ form }: State) => form.list !== undefined
const hasNoList = (state: State) => !hasList(state)
const needsMatch = ({ form }: State) => unless(form.list?.options.length, 'Nothing matches. Esc closes the list.')
const isMarked = ({ form }: State) => form.list !== undefined && form.list.marked >= 0
const isText = ({ form }: State) => form.field.multiline === true

export const form: Command<State>[] = [
  {
    keys: ['enter'],
    hint: 'choose',
    help: 'In a list of choices, take the marked one',
    when: isMarked,
    blocked: needsMatch,
    run: ({ form }) => form.takeFromList(),
  },
  {
    keys: ['enter', 'right', ' '],
    hint: 'show them',
    help: 'On "more", show the other fields',
    when: ({ form }) => form.isOnMore,
    run: ({ form }) => form.showMore(),
  },
  {
    keys: ['enter'],
    hint: ({ form }) => form.spec.verb,
    help: 'Accept the values',
    when: (state) => !isMarked(state) && !state.form.isOnMore,
    blocked: ({ form }) => unless(!form.busy, 'One moment.'),
    run: async ({ shell, form }) => {
      if ((await form.submit()) && shell.mode === form) shell.mode = undefined
    },
  },
  {
    keys: ['tab'],
    hint: 'complete',
    help: 'Complete it from the list',
    when: hasList,
    blocked: needsMatch,
    run: ({ form }) => form.takeFromList(),
  },
  {
    keys: ['up', 'down'],
    label: '↑ ↓',
    hint: 'move',
    help: 'Move in the list',
    when: hasList,
    run: ({ form }, { name }) => {
      const by = name === 'up' ? -1 : 1
      if (!form.list?.move(by)) form.step(by)
    },
  },
  {
    keys: ['up', 'down', 'tab', 'shift+tab'],
    label: '↑ ↓ Tab',
    hint: 'field',
    help: 'Go to another field. Typing there replaces its value, and filters its choices',
    when: hasNoList,
    run: ({ form }, { name }) => {
      const { editor } = form
      const line =
        name === 'up' && editor.lineStart > 0
          ? editor.above
          : name === 'down' && editor.lineEnd < editor.text.length
            ? editor.below
            : undefined
      if (line === undefined) form.step(name === 'down' || name === 'tab' ? 1 : -1)
      else editor.moveTo(line)
    },
  },
  {
    keys: [' '],
    hint: 'list',
    help: "List a field's choices",
    when: ({ form }) => !form.list && form.isUntyped && (form.canPick || form.field.isPath === true),
    run: ({ form }) => form.openList(),
  },
  {
    keys: ['left', 'right'],
    label: '← →',
    hint: 'choose',
    help: 'Go through them',
    when: ({ form }) => !form.list && form.canPick,
    run: ({ form }, { name }) => form.pick(name === 'left' ? -1 : 1),
  },
  {
    keys: ['alt+enter', 'ctrl+j'],
    hint: 'new line',
    help: 'In a long text, start a new line',
    when: isText,
    run: ({ form }) => form.edit((editor) => editor.insert('\n')),
  },
  {
    keys: ['ctrl+g'],
    hint: 'editor',
    help: 'Write a long text in $EDITOR',
    when: isText,
    run: ({ shell, form }) => form.edit((editor) => editor.replaceAll(shell.host.edit(editor.text))),
  },
  { keys: CANCEL, hint: 'close list', help: 'Close the list', when: hasList, run: ({ form }) => form.closeList() },
  { keys: CANCEL, hint: 'close', help: 'Close the form', when: hasNoList, run: leaveMode },
  {
    keys: ['ctrl+d'],
    hint: 'defaults',
    help: 'Put every field back to its default',
    when: ({ form }) => form.isChanged,
    run: ({ form }) => form.reset(),
  },
]
