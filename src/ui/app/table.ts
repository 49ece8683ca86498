import { data } from '../data/keys.ts'
import { fork } from '../fork/keys.ts'
import type { ForkMode } from '../fork/state.ts'
import type { Form } from '../forms/form.ts'
import { form } from '../forms/keys.ts'
import { grid } from '../grid/keys.ts'
import type { GridPage } from '../grid/state.ts'
import { jobs } from '../jobs/keys.ts'
import type { JobsPage } from '../jobs/state.ts'
import { lineage } from '../lineage/keys.ts'
import type { LineagePage } from '../lineage/state.ts'
import { models } from '../models/keys.ts'
import { palette } from '../palette/keys.ts'
import { Palette } from '../palette/state.ts'
import { plugins } from '../plugins/keys.ts'
import { note, review } from '../review/keys.ts'
import { curves } from '../runs/chart-keys.ts'
import { runs } from '../runs/keys.ts'
import { samples } from '../samples/keys.ts'
import type { SamplesPage } from '../samples/state.ts'
import { choice, message, stray } from '../sessions/box-keys.ts'
import { sessions } from '../sessions/keys.ts'
import { type Command, within } from '../shell/command.ts'
import type { Feature } from '../shell/keys.ts'
import type { Mode, Page, TabName } from '../shell/shell.ts'
import { tokens } from '../tokens/keys.ts'
import type { TokensMode } from '../tokens/state.ts'
import { actionsIn } from './actions.ts'
import type { App } from './app.ts'
import { everywhere, lastEverywhere } from './everywhere.ts'
import { filter, help, question, results, score, text } from './modes.ts'

/** Where a command works: on a tab or a page, in a mode, in any text box, or on every tab. */
export type Place = TabName | Page['place'] | Mode['kind'] | 'text' | 'stray' | 'everywhere'
export type Table = Record<Place, { title: string; commands: Command<App>[] }>

const openPalette: Command<App> = {
  keys: ['ctrl+p'],
  hint: 'more',
  help: 'Find any action by name',
  run: (app) => (app.mode = new Palette(actionsIn(app, COMMANDS))),
}

const shared = (commands: Command<Feature>[]) => within((shell: App) => ({ shell }), commands)
const onTab = <Name extends TabName>(name: Name, commands: Command<App[Name]>[]) =>
  within((app: App) => app[name], commands)
// These are looked up only while their own page or mode is open.
const onPage = <Open extends Page>(commands: Command<Open>[]) => within((app: App) => app.page as Open, commands)
const inMode = <Open extends Mode>(commands: Command<Open>[]) => within((app: App) => app.mode as Open, commands)

/** Every action. The keyboard, the last row, the palette, the `?` help and docs/keys.md are all made from this table. */
export const COMMANDS: Table = {
  everywhere: { title: 'Everywhere', commands: [...shared(everywhere), openPalette, ...shared(lastEverywhere)] },
  sessions: { title: 'Sessions', commands: onTab('sessions', sessions) },
  message: {
    title: 'Typing a message',
    commands: [...onTab('sessions', message), { ...openPalette, hint: undefined }],
  },
  score: { title: 'Scoring a reply', commands: shared(score) },
  choice: { title: 'Choosing an action', commands: onTab('sessions', choice) },
  grid: { title: "In a plan's grid", commands: onPage<GridPage>(grid) },
  fork: { title: 'In a fork', commands: inMode<ForkMode>(fork) },
  review: { title: 'Review', commands: onTab('review', review) },
  note: { title: 'Writing a note', commands: onTab('review', note) },
  runs: { title: 'Runs', commands: onTab('runs', [...curves, ...runs]) },
  samples: { title: "In a step's samples", commands: onPage<SamplesPage>(samples) },
  tokens: { title: 'In the token view', commands: inMode<TokensMode>(tokens) },
  lineage: { title: 'In a lineage', commands: onPage<LineagePage>(lineage) },
  models: { title: 'Models', commands: onTab('models', models) },
  plugins: { title: 'Plugins', commands: onTab('plugins', plugins) },
  data: { title: 'Data', commands: onTab('data', data) },
  jobs: { title: 'In the jobs', commands: onPage<JobsPage>(jobs) },
  form: { title: 'In a form', commands: within((shell: App) => ({ shell, form: shell.mode as Form }), form) },
  palette: {
    title: 'In the palette',
    commands: within((shell: App) => ({ shell, palette: shell.mode as Palette }), palette),
  },
  filter: { title: 'Filtering a list', commands: shared(filter) },
  text: { title: 'In any text box', commands: shared(text) },
  stray: { title: 'After typing outside a text box', commands: onTab('sessions', stray) },
  question: { title: 'Answering a question', commands: shared(question) },
  results: { title: 'In results', commands: [...shared(results), openPalette] },
  help: { title: 'In the help', commands: shared(help) },
}
