import { type Command, unless } from '../shell/command.ts'
import { type Feature, goBack } from '../shell/keys.ts'
import { type CommandForm, openCommandForm } from './form.ts'
import { JobsPage } from './state.ts'

export const showJobs: Command<Feature> = {
  keys: ['J'],
  hint: ({ shell }) => (shell.jobs.running.length > 0 ? 'jobs' : ''),
  help: 'Follow jobs: imports, exports, recipes, comparisons and evaluations',
  when: ({ shell }) => shell.place !== 'jobs',
  blocked: ({ shell }) => unless(shell.jobs.all.length, 'No job has been started from this window.'),
  run: ({ shell }) => shell.pages.push(new JobsPage(shell)),
}

export const jobs: Command<JobsPage>[] = [
  {
    keys: ['s'],
    hint: 'stop',
    help: 'Stop the job, as Ctrl+C would stop its command. It asks first',
    blocked: ({ list }) => unless(list.selected?.status === 'running', 'This job is not running.'),
    run: ({ shell, list: { selected } }) => selected && shell.ask(`Stop "${selected.title}"?`, 'stop', selected.stop),
  },
  goBack,
]

/** A command whose form is made from that of the command line. */
export function byForm(form: CommandForm, own: Partial<Command<Feature>> = {}): Command<Feature> {
  return { keys: [], help: form.title, cli: [form.command], run: ({ shell }) => openCommandForm(shell, form), ...own }
}

/** The commands that are used too seldom to have a key. */
export const seldom = Object.entries({
  demo: 'Run the demo: the whole loop, unattended',
  play: "Play an environment's tasks, and save what they make",
  train: 'Train several trainers as a group, or make a dry run',
  eval: 'Evaluate any models against each other',
  select: 'Select the chunks of a folder for one question',
  score: 'Score a file of predictions',
  distill: "Distill a teacher's passing turns into a dataset",
  tokens: 'Show the tokens that a trainer would make of some data',
  'recipes list': 'List the recipes and their options',
  'recipes show': "Show a recipe's stages",
  'recipes stop': 'Stop a recipe',
  'traces collect': 'Collect traces',
  'traces list': 'List the sets of traces',
  'traces pair': 'Pair traces into a dataset',
  'traces export': 'Export traces',
  'traces delete': 'Delete a set of traces',
  'review queue': 'List the pairs that wait for a vote',
  'review cost': 'Show what Review has spent',
  fit: "Fit a simulator's options to sessions",
  complexity: 'Measure the complexity of code',
  'engine list': 'List the engines',
  'engine install': 'Install an engine',
  doctor: 'Doctor: check what works on this machine',
}).map(([command, title]) => byForm({ command, title }))
