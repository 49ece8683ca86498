import type { App } from '../state/app.ts'
import { type Command, unless } from './command.ts'
import { CHAT, VOTE } from './runs.ts'

const needsModel = ({ models }: App) => unless(models.list.selected, 'No model is selected.')

export const models: Command[] = [
  {
    ...CHAT,
    keys: ['n', 'enter'],
    blocked: needsModel,
    run: ({ sessions, models: { list } }) => list.selected && sessions.start(list.selected.name),
  },
  {
    ...VOTE,
    help: 'Vote on it blind against its base, or else against the default model',
    blocked: (app) =>
      needsModel(app) ?? unless(app.models.rival, 'This is the default model. Select another to set against it.'),
    run: ({ review, models: { list, rival } }) => list.selected && rival && review.compare(list.selected.name, rival),
  },
]
