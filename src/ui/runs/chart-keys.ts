/** The keys of a chart in Runs. */

import { existsSync } from 'node:fs'
import type { Curve } from '../../core/app/runs/logs/curve.ts'
import { RunFolder } from '../../core/store/runs/folder.ts'
import { SamplesPage } from '../samples/state.ts'
import { type Command, unless } from '../shell/command.ts'
import { NO_RUN_YET } from '../shell/keys.ts'
import type { RunsTab } from './state.ts'

const hasCursor = (runs: RunsTab) => runs.chart.pointOn(runs.curve) !== undefined
const needsCurve = (runs: RunsTab) => unless(runs.metric, 'There are no metrics yet.')

/** The first of the two keys goes back, and the second on. */
function along(
  command: Pick<Command<RunsTab>, 'keys' | 'hint' | 'help'>,
  act: (runs: RunsTab, curve: Curve, direction: 1 | -1) => void,
): Command<RunsTab> {
  return {
    ...command,
    label: command.keys.join(' '),
    blocked: (runs) => needsCurve(runs) ?? unless(runs.curve, `The selected run has no ${runs.metric}.`),
    run: (runs, { name }) => {
      runs.learnedScroll = undefined
      if (runs.curve) act(runs, runs.curve, name === command.keys[0] ? -1 : 1)
    },
  }
}

/** A hint for the last row, but only while the cursor is shown. */
const withCursor = (hint: string) => (runs: RunsTab) => (hasCursor(runs) ? hint : '')

export const curves: Command<RunsTab>[] = [
  {
    keys: ['enter'],
    hint: ({ list: { selected }, shell }) =>
      selected && existsSync(new RunFolder(shell.workbench.workspace, selected.name).samples) ? 'samples' : '',
    help: "With a cursor, or in the chart's pane: open the samples of that step, or the latest, to read and rate",
    cli: ['runs samples'],
    when: (runs) => hasCursor(runs) || runs.focus === 'detail',
    blocked: (runs) => unless(runs.list.selected, NO_RUN_YET),
    run: (runs) => {
      const { list, chart, curve } = runs
      if (list.selected)
        runs.shell.pages.push(new SamplesPage(runs.shell, list.selected.spec, chart, chart.pointOn(curve)?.step))
    },
  },
  along(
    {
      keys: [',', '.'],
      hint: (runs) => (hasCursor(runs) || runs.focus === 'detail' || runs.running > 0 ? 'cursor' : ''),
      help: 'Move a cursor along the curve, a point at a time',
    },
    (runs, curve, by) => runs.chart.move(curve, by, false),
  ),
  along({ keys: ['<', '>'], hint: withCursor('far'), help: 'Move it by a twentieth of the curve' }, (runs, curve, by) =>
    runs.chart.move(curve, by, true),
  ),
  along(
    { keys: ['{', '}'], hint: withCursor('spike'), help: 'Move it to the previous or the next spike' },
    (runs, curve, by) => {
      const where = hasCursor(runs) ? ` ${by > 0 ? 'after' : 'before'} the cursor` : ''
      if (!runs.chart.toSpike(curve, by)) runs.shell.say(`${runs.metric} has no spike${where}.`)
    },
  ),
  {
    keys: ['escape'],
    hint: 'hide',
    help: 'Hide the cursor',
    when: hasCursor,
    run: (runs) => (runs.chart.cursor = undefined),
  },
  {
    keys: ['w'],
    hint: withCursor('smooth'),
    help: 'Smooth the curves: a little, more, a lot, and not at all',
    blocked: needsCurve,
    run: (runs) => runs.chart.smoothMore(),
  },
  {
    keys: ['*'],
    hint: withCursor('log'),
    help: 'Switch to a log scale and back. Values at or below 0 lie on its floor',
    blocked: needsCurve,
    run: ({ chart }) => (chart.isLog = !chart.isLog),
  },
  {
    keys: ['c'],
    hint: (runs) => (runs.overlay.runs.length > 1 ? 'compare' : ''),
    help: 'Compare the options of a group or of the marked runs, showing only what differs',
    cli: ['runs compare'],
    blocked: (runs) => unless(runs.overlay.runs.length > 1, 'Mark a run with Space, then select another.'),
    run: (runs) => runs.compareOptions(),
  },
]
