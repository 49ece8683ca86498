/** The keys of a chart in Runs, and of the samples that it opens. */

import type { Curve } from '../../core/app/runs/logs/curve.ts'
import type { App } from '../app/app.ts'
import { ratingKeys } from '../app/modes.ts'
import { type Command, NO_RUN_YET, unless } from '../kit/command.ts'
import { goBack, needsFeedback, traceReply } from '../lineage/keys.ts'
import { SamplesPage } from '../samples/state.ts'

const hasCursor = ({ runs }: App) => runs.chart.pointOn(runs.curve) !== undefined
const needsCurve = ({ runs }: App) => unless(runs.metric, 'There are no metrics yet.')

/** The first of the two keys goes back, and the second on. */
function along(
  command: Pick<Command, 'keys' | 'hint' | 'help'>,
  act: (app: App, curve: Curve, direction: 1 | -1) => void,
): Command {
  return {
    ...command,
    label: command.keys.join(' '),
    blocked: (app) => needsCurve(app) ?? unless(app.runs.curve, `The selected run has no ${app.runs.metric}.`),
    run: (app, { name }) => {
      app.runs.learnedScroll = undefined
      if (app.runs.curve) act(app, app.runs.curve, name === command.keys[0] ? -1 : 1)
    },
  }
}

/** A hint for the last row, but only while the cursor is shown. */
const withCursor = (hint: string) => (app: App) => (hasCursor(app) ? hint : '')

export const curves: Command[] = [
  {
    keys: ['enter'],
    hint: 'samples',
    help: "With a cursor, or in the chart's pane: open the samples of that step, or the latest, to read and rate",
    when: (app) => hasCursor(app) || app.runs.focus === 'detail',
    blocked: ({ runs }) => unless(runs.list.selected, NO_RUN_YET),
    run: (app) => {
      const { list, chart, curve } = app.runs
      if (list.selected) app.pages.push(new SamplesPage(app, list.selected.spec, chart.pointOn(curve)?.step))
    },
  },
  along(
    { keys: [',', '.'], hint: 'cursor', help: 'Move a cursor along the curve, a point at a time' },
    ({ runs }, curve, by) => runs.chart.move(curve, by, false),
  ),
  along(
    { keys: ['<', '>'], hint: withCursor('far'), help: 'Move it by a twentieth of the curve' },
    ({ runs }, curve, by) => runs.chart.move(curve, by, true),
  ),
  along(
    { keys: ['{', '}'], hint: withCursor('spike'), help: 'Move it to the previous or the next spike' },
    (app, curve, by) => {
      const where = hasCursor(app) ? ` ${by > 0 ? 'after' : 'before'} the cursor` : ''
      if (!app.runs.chart.toSpike(curve, by)) app.say(`${app.runs.metric} has no spike${where}.`)
    },
  ),
  {
    keys: ['escape'],
    hint: 'hide',
    help: 'Hide the cursor',
    when: hasCursor,
    run: ({ runs }) => (runs.chart.cursor = undefined),
  },
  {
    keys: ['w'],
    hint: withCursor('smooth'),
    help: 'Smooth the curves: a little, more, a lot, and not at all',
    blocked: needsCurve,
    run: ({ runs }) => runs.chart.smoothMore(),
  },
  {
    keys: ['*'],
    hint: withCursor('log'),
    help: 'Switch to a log scale and back. Values at or below 0 lie on its floor',
    blocked: needsCurve,
    run: ({ runs: { chart } }) => (chart.isLog = !chart.isLog),
  },
  {
    keys: ['c'],
    hint: ({ runs }) => (runs.overlay.runs.length > 1 ? 'compare' : ''),
    help: 'Compare the options of a group or of the marked runs, showing only what differs',
    blocked: ({ runs }) => unless(runs.overlay.runs.length > 1, 'Mark a run with Space, then select another.'),
    run: ({ runs }) => runs.compareOptions(),
  },
]

/** These commands are looked up only while that page is open. */
const pageOf = (app: App) => app.page as SamplesPage
const needsReply = (app: App) => unless(pageOf(app).reply, 'This sample has no reply.') ?? needsFeedback(app)

export const samples: Command[] = [
  ...ratingKeys(needsReply),
  {
    keys: ['z'],
    hint: 'undo',
    help: 'Undo your rating of the selected reply',
    waits: true,
    blocked: (app) => unless(pageOf(app).ratingOf(), 'This reply has no rating to undo.'),
    run: (app) => pageOf(app).undo(),
  },
  {
    keys: [',', '.'],
    label: ', .',
    hint: 'step',
    help: 'Go to the previous or the next step that has samples',
    run: (app, { name }) => pageOf(app).turn(name === ',' ? -1 : 1),
  },
  goBack,
  traceReply((app) => ({ record: pageOf(app).list.selected?.record, reply: pageOf(app).reply })),
]
