import { openCommandForm } from '../jobs/form.ts'
import { type Command, unless } from '../shell/command.ts'
import { EXPORT, ratingKeys } from '../shell/keys.ts'
import type { GridPage } from './state.ts'

const needsRest = ({ live }: GridPage) => unless(live.state === 'waiting', 'Wait for the plan.')
const needsMeeting = (page: GridPage) => needsRest(page) ?? unless(page.cell?.rated, 'There is no meeting here.')

export const grid: Command<GridPage>[] = [
  {
    keys: ['left', 'right', 'h', 'l'],
    label: '← →',
    help: 'Go to another slot (also h and l)',
    run: (page, { name }) => page.moveAcross(name === 'left' || name === 'h' ? -1 : 1),
  },
  ...ratingKeys((page: GridPage) => page, needsMeeting).map((command, at) =>
    at === 0
      ? { ...command, help: 'Thumbs up for the pair. Later plans follow your ratings' }
      : at === 2
        ? { ...command, hint: undefined }
        : command,
  ),
  {
    keys: ['p'],
    hint: 'pin',
    help: 'Pin the meeting, or unpin it',
    waits: true,
    blocked: needsMeeting,
    run: (page) => page.command('pin'),
  },
  {
    keys: ['b'],
    hint: 'ban',
    help: 'Ban the pair from meeting',
    waits: true,
    blocked: needsMeeting,
    run: (page) => page.command('ban'),
  },
  {
    keys: ['s'],
    hint: ({ swapping }) => (swapping === undefined ? 'swap' : 'swap with this one'),
    help: 'Swap two people in a slot: press it on one, and then on the other',
    waits: true,
    blocked: needsRest,
    run: (page) => page.swap(),
  },
  {
    keys: ['z'],
    hint: 'undo',
    help: 'Undo the last change or rating',
    waits: true,
    blocked: needsRest,
    run: (page) => page.undo(),
  },
  {
    keys: ['R'],
    hint: 'replan',
    help: 'Plan afresh by your ratings, keeping only the pins and bans',
    waits: true,
    blocked: needsRest,
    run: ({ live }) => live.send('replan'),
  },
  {
    keys: ['U'],
    help: 'Update: read the roster and the event again, and keep all that can be kept',
    waits: true,
    blocked: needsRest,
    run: ({ live }) => live.send('reload'),
  },
  {
    keys: ['enter'],
    help: 'Read all about the meeting, who was left out, and what has changed',
    run: (page) => page.showDetails(),
  },
  {
    ...EXPORT,
    help: 'Export the plan as .csv, .ics, .zip or .html',
    blocked: needsRest,
    run: ({ shell, live }) =>
      openCommandForm(shell, {
        command: 'sessions export',
        title: 'Export the plan: .csv, .ics, .zip or .html',
        verb: 'export',
        fixed: { id: live.record.id },
        initial: { out: 'plan.csv' },
        onStart: ({ out }) => /\.(ics|zip)$/i.test(out.trim()) && live.send('publish'),
      }),
  },
  {
    keys: ['escape'],
    hint: 'back',
    help: 'Give up a swap, or go back to the session',
    run(page) {
      if (page.swapping === undefined) page.shell.pages.pop()
      page.swapping = undefined
    },
  },
]
