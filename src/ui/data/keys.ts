import { FEEDBACK } from '../../core/data/names.ts'
import { openCommandForm } from '../jobs/form.ts'
import { byForm } from '../jobs/keys.ts'
import { type Command, unless } from '../shell/command.ts'
import { DELETE, EXPORT } from '../shell/keys.ts'
import type { DataTab } from './state.ts'

const needsRows = ({ rows, isFeedback }: DataTab) =>
  unless(rows.items.length, isFeedback ? 'There is no feedback yet. Press n to import a file.' : 'It has no rows.')
const needsRow = (tab: DataTab) => needsRows(tab) ?? unless(tab.rows.selected !== undefined, 'No row matches.')
const inRows = ({ focus }: DataTab) => focus === 'detail'

export const data: Command<DataTab>[] = [
  {
    keys: ['n'],
    hint: 'import',
    help: 'Import a file or a folder',
    cli: ['data import'],
    run: (tab) => tab.openImport(),
  },
  {
    keys: ['e'],
    hint: 'fix row',
    help: 'Fix the selected row',
    blocked: (tab) => needsRow(tab) ?? unless(!tab.isFeedback, 'Feedback is corrected in its session, with e there.'),
    run: (tab) => tab.openFix(),
  },
  {
    keys: ['t'],
    hint: 'train',
    help: 'Train on this dataset',
    when: ({ isFeedback, shell }) => !isFeedback && shell.workbench.plugins.trainers.length > 0,
    run: ({ shell, list }) => shell.train({ data: list.selected ?? FEEDBACK }),
  },
  {
    keys: ['z'],
    hint: 'undo',
    help: 'Undo your last fix or drop of a row',
    waits: true,
    blocked: ({ lastEdit }) => unless(lastEdit, 'No row of this dataset has been changed from this window.'),
    run: (tab) => tab.undo(),
  },
  {
    keys: ['enter'],
    hint: 'rows',
    help: 'Browse the rows',
    cli: ['data show'],
    when: (tab) => !inRows(tab),
    blocked: needsRows,
    run: (tab) => (tab.focus = 'detail'),
  },
  {
    keys: ['enter'],
    help: 'Among the rows, read all of one',
    when: inRows,
    blocked: needsRow,
    run: (tab) => tab.showRow(),
  },
  {
    ...DELETE,
    hint: 'drop',
    help: 'Among the rows, drop one. It asks first',
    when: inRows,
    blocked: needsRow,
    run: (tab) => tab.askToDrop(),
  },
  {
    keys: ['/'],
    hint: 'search',
    help: 'Search the rows',
    opensBox: true,
    when: (tab) => !needsRows(tab),
    run: (tab) => tab.search(),
  },
  {
    ...EXPORT,
    help: 'Export the dataset',
    cli: ['data export'],
    blocked: needsRows,
    run: ({ shell, rows: { name } }) =>
      openCommandForm(shell, {
        command: 'data export',
        title: `Export ${name}`,
        verb: 'export',
        fixed: { name },
        initial: { out: `${name}-export.jsonl` },
      }),
  },
  {
    ...DELETE,
    help: 'Delete the dataset. It asks first',
    cli: ['data delete'],
    when: (tab) => !inRows(tab),
    blocked: ({ isFeedback }) => unless(!isFeedback, 'Your feedback cannot be deleted as a whole.'),
    run: (tab) => tab.askToDelete(),
  },
  byForm(
    { command: 'data pull', title: 'Download a public dataset', verb: 'download' },
    { keys: ['p'], hint: 'download' },
  ),
  byForm(
    {
      command: 'data generate',
      title: 'Generate a dataset, such as questions about your documents',
      verb: 'generate',
      initial: { env: 'chunks' },
    },
    { keys: ['w'] },
  ),
  byForm({
    command: 'data tasks',
    title: "Make coding tasks from a repository's history",
    initial: { out: 'tasks.jsonl' },
  }),
  {
    keys: ['escape'],
    help: 'Clear the search',
    when: (tab) => inRows(tab) && tab.rows.filter.text !== '',
    run: ({ rows }) => rows.filter.set(''),
  },
]
