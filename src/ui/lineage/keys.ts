/** `L` leads from whatever is selected to what it came from, or to what came of it. */
import type { Turn } from '../../core/contracts/index.ts'
import type { SessionRecord } from '../../core/store/sessions.ts'
import type { App } from '../app/app.ts'
import { type Command, NO_RUN_YET, unless } from '../kit/command.ts'
import { LineagePage } from './state.ts'

export const needsFeedback = ({ backlog }: App) => unless(backlog.hasStores, 'One moment: the feedback is being read.')

/** In the lower or the right pane, or with a filter, Esc does what it does everywhere. */
export const goBack: Command = {
  keys: ['escape'],
  hint: 'back',
  help: 'Go back',
  when: ({ page }) => page?.focus === 'list' && page.list.filter.text === '',
  run: ({ pages }) => pages.pop(),
}

export function traceReply(selected: (app: App) => { record?: SessionRecord; reply?: Turn }): Command {
  return {
    keys: ['L'],
    help: "Lineage: the runs that used this reply's ratings and votes",
    blocked: (app) => unless(selected(app).reply, 'There is no reply here.') ?? needsFeedback(app),
    run: (app) => {
      const { record, reply } = selected(app)
      return record && reply && LineagePage.ofReply(app, record, reply)
    },
  }
}

function traceRun(nameOf: (app: App) => string | undefined, otherwise: string): Command {
  return {
    keys: ['L'],
    hint: 'lineage',
    help: 'Lineage: its base, the runs and reward models behind it, its options, and the ratings that it learned from',
    blocked: (app) => unless(nameOf(app), otherwise) ?? needsFeedback(app),
    run: (app) => LineagePage.ofCheckpoint(app, nameOf(app) ?? ''),
  }
}

export const trace = {
  sessions: traceReply(({ sessions }) => ({ record: sessions.current?.record, reply: sessions.reply })),
  review: {
    keys: ['L'],
    help: 'Lineage: list every vote and rating, to see which runs used one',
    blocked: needsFeedback,
    run: (app) => LineagePage.ofAll(app, 'Votes and ratings', app.workbench.workspace.feedback.everything()),
  },
  runs: traceRun(({ runs }) => runs.list.selected?.name, NO_RUN_YET),
  models: traceRun(
    ({ models: { list } }) => (list.selected?.kind === 'run' ? list.selected.name : undefined),
    'Only a model that a run trained has a lineage here.',
  ),
} satisfies Record<string, Command>

/** These commands are looked up only while that page is open. */
const pageOf = (app: App) => app.page as LineagePage
const LEADS_TO = { judgement: 'its runs', run: 'its lineage', checkpoint: 'its curves' }

export const lineage: Command[] = [
  {
    keys: ['enter', 'L'],
    hint: (app) => {
      const row = pageOf(app).list.selected
      return row ? LEADS_TO[row.kind] : ''
    },
    help: 'Go from a rating to the runs that used it, from such a run to its lineage, or from a checkpoint to its curves',
    blocked: (app) => unless(pageOf(app).list.selected, 'There is nothing to open.'),
    run: (app) => pageOf(app).follow(),
  },
  goBack,
]
