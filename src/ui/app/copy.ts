import { type Command, unless } from '../kit/command.ts'
import { printableWithTabs } from '../text/printable.ts'
import type { App, TabName } from './app.ts'

type Selected = [what: string, text: string | undefined]

const RESULTS_WIDTH = 120

const SELECTED: Record<TabName, (app: App) => Selected> = {
  sessions: ({ sessions }) => ['the reply', sessions.reply?.message.content],
  review: ({ review: { queue, focus } }) =>
    focus === 'list'
      ? ['the prompt', queue?.current?.prompt.at(-1)?.content]
      : ['both answers', queue?.current?.shown.map(({ text }, side) => `${'AB'[side]}: ${text}`).join('\n\n')],
  runs: ({ runs }) => ["the run's name", runs.list.selected?.name],
  models: ({ models }) => ["the model's name", models.list.selected?.name],
  plugins: ({ plugins: { list } }) =>
    list.selected?.error ? ['the error', list.selected.error] : ["the plugin's source", list.selected?.source],
}

function selectedIn(app: App): Selected {
  const { mode } = app
  if (mode?.kind === 'results') return ['the results', mode.text(RESULTS_WIDTH)]
  return app.page?.copied ?? SELECTED[app.tabName](app)
}

export function copyOut(app: App, [what, text = '']: Selected): void {
  // What is copied gets pasted into a terminal, so it must be as harmless as what is drawn.
  app.host.copy(printableWithTabs(text))
  app.say(`Sent ${what} to your terminal's clipboard.`)
}

export const copy: Command = {
  keys: ['y'],
  help: "Copy what is selected: a reply, a prompt, both answers, a run's or a model's name, or results",
  blocked: (app) => unless(selectedIn(app)[1], 'There is nothing to copy here.'),
  run: (app) => copyOut(app, selectedIn(app)),
}
