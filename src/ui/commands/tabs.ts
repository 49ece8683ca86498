import { type RunView, stateOf } from '../../core/runs/watch.ts'
import type { App } from '../state/app.ts'
import { type Command, unless } from './command.ts'
import { commandOf, copyOut } from './copy.ts'
import { branches, forkReply, needsReply } from './fork.ts'
import { cancelReply } from './modes.ts'
import { openTokens } from './tokens.ts'

const needsOpenSession = ({ sessions }: App) =>
  unless(sessions.current, 'Press n to start a session first.') ??
  unless(sessions.canContinue, 'This session has ended. Press n for a new one.')

export const sessions: Command[] = [
  cancelReply,
  {
    keys: ['R'],
    hint: 'retry',
    help: 'Try again after an error',
    when: ({ sessions }) => Boolean(sessions.current?.live?.error),
    run: ({ sessions }) => sessions.current?.live?.retry(),
  },
  {
    keys: ['c'],
    hint: 'choose',
    help: 'Choose the next action, in a role that you fill yourself: then press its number',
    when: ({ sessions }) => Boolean(sessions.current?.live?.choice),
    run: (app) => (app.mode = { kind: 'choice' }),
  },
  { keys: ['n'], hint: 'new', help: 'Start a session', run: ({ sessions }) => sessions.openForm() },
  {
    keys: ['i', 'paste'],
    label: 'i',
    hint: 'type',
    help: 'Type a message. A paste goes there too',
    blocked: needsOpenSession,
    run: ({ sessions }, { name, text }) => sessions.type(name === 'paste' ? text : ''),
  },
  {
    keys: ['+'],
    hint: 'good',
    help: 'Thumbs up for the selected reply',
    blocked: needsReply,
    run: ({ sessions }) => sessions.rate('thumbs', 1),
  },
  {
    keys: ['-'],
    hint: 'bad',
    help: 'Thumbs down',
    blocked: needsReply,
    run: ({ sessions }) => sessions.rate('thumbs', 0),
  },
  {
    keys: ['r'],
    hint: 'score',
    help: 'Score it: then press 1 to 5',
    blocked: needsReply,
    run: (app) => (app.mode = { kind: 'score' }),
  },
  forkReply,
  {
    keys: ['e'],
    hint: 'correct',
    help: 'Correct it in $EDITOR, tool calls too. The two become a pair, and a branch goes on from yours',
    blocked: needsReply,
    run: ({ sessions }) => sessions.correct(),
  },
  {
    keys: ['z'],
    hint: 'undo',
    help: 'Undo the last rating, correction or vote',
    blocked: ({ sessions }) => unless(sessions.undoable, 'There is no rating to undo.'),
    run: ({ sessions }) => sessions.undo(),
  },
  {
    keys: ['enter'],
    help: 'Open the session, where j and k select a reply; there, type',
    blocked: (app) => (app.sessions.focus === 'list' && app.sessions.current ? undefined : needsOpenSession(app)),
    run: ({ sessions }) => (sessions.focus === 'list' ? sessions.open() : sessions.type()),
  },
  ...branches,
]

/** A command on the selected run. */
function onRun(
  command: Pick<Command, 'keys' | 'label' | 'hint' | 'help'>,
  blocked: (run: RunView, app: App) => string | undefined,
  act: (app: App, run: RunView) => unknown,
): Command {
  return {
    ...command,
    blocked: (app) =>
      app.runs.list.selected ? blocked(app.runs.list.selected, app) : 'There is no run yet. Press t to train.',
    run: (app) => app.runs.list.selected && act(app, app.runs.list.selected),
  }
}

const CHAT = { keys: ['n'], hint: 'chat', help: 'Start a session with this model' }
const VOTE = { keys: ['B'], hint: 'vote', help: 'Vote on it blind against the model that it started from' }

function needsPolicy(run: RunView, { runs }: App): string | undefined {
  const product = runs.productOf(run)
  if (product === 'reward') return `${run.name} scores replies and writes none. Give its name as a reward.`
  return (
    unless(product, `${run.name} does not train a policy.`) ??
    unless(run.hasCheckpoint, `${run.name} has no checkpoint yet.`)
  )
}

const OVERLAY_HINTS = { runs: 'overlay', means: 'means', alone: 'alone' }

export const runs: Command[] = [
  {
    keys: ['o'],
    hint: ({ runs }) => OVERLAY_HINTS[runs.overlay.nextMode],
    help: "For a group or marked runs: chart each run, each trainer's mean, or the selected run alone",
    when: ({ runs }) => runs.overlay.runs.length > 1,
    run: ({ runs }) => runs.overlay.cycle(),
  },
  {
    keys: ['u'],
    hint: 'unmark',
    help: 'Unmark every run',
    when: ({ runs }) => runs.overlay.marked.size > 0,
    run: ({ runs }) => runs.overlay.marked.clear(),
  },
  onRun(CHAT, needsPolicy, ({ sessions }, { name, spec }) => sessions.startWith(name, spec)),
  onRun(
    VOTE,
    (run, app) => needsPolicy(run, app) ?? unless(run.spec.model, `${run.name} did not train a language model.`),
    ({ review }, { name, spec }) => spec.model && review.compare(name, spec.model.name),
  ),
  onRun(
    { keys: ['v'], hint: 'evaluate', help: 'Evaluate it against the model that it started from, on held-out tasks' },
    needsPolicy,
    ({ runs }, run) => runs.openEvaluationForm(run),
  ),
  onRun(
    { keys: ['V'], help: 'Show its latest evaluation' },
    () => undefined,
    ({ runs }, run) => runs.showEvaluation(run),
  ),
  onRun(
    { keys: ['Y'], help: 'Copy the command that trains it again' },
    () => undefined,
    (app, { spec }) => copyOut(app, ['the command', commandOf(spec)]),
  ),
  {
    keys: ['H'],
    hint: 'heat map',
    help: 'Switch between the curves and the heat map, for a run that has one',
    when: ({ runs }) => Boolean(runs.list.selected?.picture),
    run: ({ runs }) => runs.togglePicture(),
  },
  {
    keys: ['left', 'right', 'h', 'l'],
    label: '← →',
    hint: 'metric',
    help: 'Chart another metric (also h and l)',
    blocked: ({ runs }) => unless(runs.metric, 'There are no metrics yet.'),
    run: ({ runs }, { name }) => runs.stepMetric(name === 'left' || name === 'h' ? -1 : 1),
  },
  onRun(
    { keys: ['s'], hint: 'stop', help: 'Stop the run. It asks first' },
    ({ name, status }) => unless(status === 'running', `${name} is not running.`),
    ({ runs }, run) => runs.askToStop(run),
  ),
  {
    keys: ['S'],
    help: 'Stop all of its group, or it and the marked runs. It asks first',
    blocked: ({ runs }) =>
      unless(
        runs.overlay.runs.some(({ status }) => status === 'running'),
        'None of them is running.',
      ),
    run: ({ runs }) => runs.askToStopAll(),
  },
  onRun(
    { keys: [' '], label: 'Space', hint: 'mark', help: 'Mark it, to overlay it on whichever run is selected' },
    () => undefined,
    ({ runs }, run) => runs.overlay.toggleMark(run),
  ),
  onRun(
    { keys: ['R'], hint: 'resume', help: 'Resume it from its checkpoint' },
    (run) => unless(run.status !== 'running' && run.status !== 'done', `${run.name} is ${stateOf(run)}.`),
    ({ runs }, run) => runs.resume(run),
  ),
  onRun(
    { keys: ['D'], hint: 'delete', help: 'Delete it. It asks first' },
    (run) => unless(stateOf(run) !== 'running', `${run.name} is running. Press s to stop it first.`),
    ({ runs }, run) => runs.askToDelete(run),
  ),
  openTokens,
]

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
