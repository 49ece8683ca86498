/** `L` leads from whatever is selected to what it came from, or to what came of it. */
import type { Turn } from '../../core/contracts/index.ts'
import type { SessionRecord } from '../../core/store/sessions.ts'
import { type Command, unless } from '../shell/command.ts'
import { type Feature, goBack, needsFeedback } from '../shell/keys.ts'
import { LineagePage } from './state.ts'

export function traceReply<State extends Feature>(
  selected: (state: State) => { record?: SessionRecord; reply?: Turn },
): Command<State> {
  return {
    keys: ['L'],
    help: "Lineage: the runs that used this reply's ratings and votes",
    blocked: (state) => unless(selected(state).reply, 'There is no reply here.') ?? needsFeedback(state),
    run: (state) => {
      const { record, reply } = selected(state)
      return record && reply && LineagePage.ofReply(state.shell, record, reply)
    },
  }
}

export function traceRun<State extends Feature>(
  nameOf: (state: State) => string | undefined,
  otherwise: string,
): Command<State> {
  return {
    keys: ['L'],
    hint: 'lineage',
    help: 'Lineage: its base, the runs and reward models behind it, its options, and the ratings that it learned from',
    cli: ['lineage'],
    blocked: (state) => unless(nameOf(state), otherwise) ?? needsFeedback(state),
    run: (state) => LineagePage.ofCheckpoint(state.shell, nameOf(state) ?? ''),
  }
}

export const traceFeedback: Command<Feature> = {
  keys: ['L'],
  help: 'Lineage: list every vote and rating, to see which runs used one',
  cli: ['review votes'],
  blocked: needsFeedback,
  run: ({ shell }) => LineagePage.ofAll(shell, 'Votes and ratings', shell.workbench.workspace.feedback.everything()),
}

const LEADS_TO = { judgement: 'its runs', run: 'its lineage', checkpoint: 'its curves' }

export const lineage: Command<LineagePage>[] = [
  {
    keys: ['enter', 'L'],
    hint: ({ list }) => (list.selected ? LEADS_TO[list.selected.kind] : ''),
    help: 'Go from a rating to the runs that used it, from such a run to its lineage, or from a checkpoint to its curves',
    blocked: ({ list }) => unless(list.selected, 'There is nothing to open.'),
    run: (page) => page.follow(),
  },
  goBack,
]
