import { traceReply } from '../lineage/keys.ts'
import { type Command, unless } from '../shell/command.ts'
import { goBack, needsFeedback, ratingKeys } from '../shell/keys.ts'
import type { SamplesPage } from './state.ts'

const needsReply = (page: SamplesPage) => unless(page.reply, 'This sample has no reply.') ?? needsFeedback(page)

export const samples: Command<SamplesPage>[] = [
  ...ratingKeys((page: SamplesPage) => page, needsReply),
  {
    keys: ['z'],
    hint: 'undo',
    help: 'Undo your rating of the selected reply',
    waits: true,
    blocked: (page) => unless(page.ratingOf(), 'This reply has no rating to undo.'),
    run: (page) => page.undo(),
  },
  {
    keys: [',', '.'],
    label: ', .',
    hint: 'step',
    help: 'Go to the previous or the next step that has samples',
    run: (page, { name }) => page.turn(name === ',' ? -1 : 1),
  },
  goBack,
  traceReply(({ list, reply }: SamplesPage) => ({ record: list.selected?.record, reply })),
]
