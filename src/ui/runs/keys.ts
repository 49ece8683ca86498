import { commandOf } from '../../core/app/runs/logs/command.ts'
import { type RunView, stateOf } from '../../core/app/runs/logs/watch.ts'
import { deleteRun, forceStopRuns, resumeRun, stopRun, stopRuns } from '../../core/app/runs/manage.ts'
import { higherCap, isStillCapped } from '../../core/app/runs/working/budget.ts'
import { money } from '../../core/store/spend.ts'
import type { App } from '../app/app.ts'
import { copyOut } from '../app/copy.ts'
import { type Command, NO_RUN_YET, unless } from '../kit/command.ts'
import { reportText } from '../text/report.ts'
import { diagnosisPage, reportOf } from '../text/runs.ts'
import { TokensMode } from '../tokens/state.ts'
import { openAuditForm } from './audit.ts'
import { openEvaluationForm, showEvaluation } from './evaluation.ts'

/** A command on the selected run. */
function onRun(
  command: Pick<Command, 'keys' | 'label' | 'hint' | 'help' | 'waits' | 'spends'>,
  act: (app: App, run: RunView) => unknown,
  blocked?: (run: RunView, app: App) => string | undefined,
): Command {
  return {
    ...command,
    blocked: (app) => (app.runs.list.selected ? blocked?.(app.runs.list.selected, app) : NO_RUN_YET),
    run: (app) => app.runs.list.selected && act(app, app.runs.list.selected),
  }
}

export const CHAT = { keys: ['n'], hint: 'chat', help: 'Start a session with this model', waits: true }
export const VOTE = {
  keys: ['B'],
  hint: 'vote',
  help: 'Vote on it blind against the model that it started from',
  waits: true,
}

function needsPolicy(run: RunView, { runs }: App): string | undefined {
  const product = runs.productOf(run)
  if (product === 'reward') return `${run.name} scores replies and writes none. Give its name as a reward.`
  return (
    unless(product, `${run.name} does not train a policy.`) ??
    unless(run.hasCheckpoint, `${run.name} has no checkpoint yet.`)
  )
}

const needsExamples = ({ name, spec }: RunView, { workbench }: App) =>
  unless(workbench.plugins.trainerOf(spec)?.examples, `${name} does not learn from stored examples.`)

const isGoing = ({ status }: RunView) => status === 'running'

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
  onRun(CHAT, ({ sessions }, { name, spec }) => sessions.startWith(name, spec), needsPolicy),
  onRun(
    VOTE,
    ({ review }, { name, spec }) => spec.model && review.compare(name, spec.model.name),
    (run, app) => needsPolicy(run, app) ?? unless(run.spec.model, `${run.name} did not train a language model.`),
  ),
  onRun(
    { keys: ['v'], hint: 'evaluate', help: 'Evaluate it against the model that it started from, on held-out tasks' },
    openEvaluationForm,
    needsPolicy,
  ),
  onRun(
    { keys: ['r'], help: 'Show its report: whether it worked, replies before and after, and what to try next' },
    (app, { name, report }) => report && app.showResults(`Report on ${name}`, (width) => reportText(report, width)),
    (run) => unless(reportOf(run), `${run.name} has no report. A run gets one when it is done.`),
  ),
  onRun({ keys: ['V'], help: 'Show its latest evaluation' }, showEvaluation),
  onRun({ keys: ['Y'], help: 'Copy the command that trains it again' }, (app, { spec }) =>
    copyOut(app, ['the command', commandOf(spec)]),
  ),
  {
    keys: ['H'],
    hint: 'heat map',
    help: 'Switch between the curves and the heat map, for a run that has one',
    when: ({ runs }) => Boolean(runs.list.selected?.heatMap),
    run: ({ runs }) => runs.toggleLearned(),
  },
  {
    keys: ['H'],
    hint: 'prompt',
    help: 'Switch between the curves and how the prompt has changed, for a run that learns one',
    when: ({ runs }) => Boolean(runs.list.selected?.diff),
    run: ({ runs }) => runs.toggleLearned(),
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
    { keys: ['s'], hint: 'stop', help: 'Stop the run; again, end it by force. It asks first' },
    askToStop,
    ({ name, status }) => unless(status === 'running', `${name} is not running.`),
  ),
  {
    keys: ['S'],
    help: 'Stop all of its group, or it and the marked runs. It asks first',
    blocked: ({ runs }) => unless(runs.overlay.runs.some(isGoing), 'None of them is running.'),
    run: askToStopAll,
  },
  onRun(
    { keys: [' '], label: 'Space', hint: 'mark', help: 'Mark it, to overlay it on whichever run is selected' },
    ({ runs }, run) => runs.overlay.toggleMark(run),
  ),
  onRun(
    { keys: ['R'], hint: 'resume', help: 'Resume it from its checkpoint', waits: true, spends: true },
    resume,
    (run) => unless(run.status !== 'running' && run.status !== 'done', `${run.name} is ${stateOf(run)}.`),
  ),
  onRun({ keys: ['D'], hint: 'delete', help: 'Delete it. It asks first' }, askToDelete, (run) =>
    unless(stateOf(run) !== 'running', `${run.name} is running. Press s to stop it first.`),
  ),
  onRun(
    {
      keys: ['T'],
      hint: 'tokens',
      help: 'Show the tokens of its training examples: which carry loss, and what was left out',
    },
    (app, { name }) => (app.mode = new TokensMode(app, name)),
    needsExamples,
  ),
  onRun({ keys: ['!'], help: 'Show its diagnosis: what is going wrong, the evidence and what to try' }, (app, run) =>
    app.showResults(`Diagnosis of ${run.name}`, () => diagnosisPage(run)),
  ),
  {
    keys: ['X'],
    help: 'Audit a reward: try it on empty, padded, repeated and prompt-echoing answers',
    run: (app) => openAuditForm(app, app.runs.list.selected),
  },
]

function askToStop(app: App, { name, queued, stopping, report }: RunView): void {
  const text = report
    ? `Stop measuring ${name}? It is trained, and stays so.`
    : `Stop ${name}? It ${queued ? 'leaves the queue' : 'saves a checkpoint first'}, and can be resumed.`
  if (stopping) askToForce(app, [name])
  else ask(app, text, 'stop', () => stopRun(app.workbench.workspace, name))
}

function askToStopAll(app: App): void {
  const going = app.runs.overlay.runs.filter(isGoing)
  const names = going.map(({ name }) => name)
  if (going.every(({ stopping }) => stopping)) askToForce(app, names)
  else
    ask(app, `Stop ${names.join(', ')}? They can be resumed.`, 'stop', () => stopRuns(app.workbench.workspace, names))
}

function askToForce(app: App, names: string[]): void {
  const force = () => app.attempt(() => forceStopRuns(app.workbench.workspace, names))
  ask(app, `End ${names.join(', ')} now, at the last checkpoint? The step under way is lost.`, 'end now', force)
}

function askToDelete(app: App, { name }: RunView): void {
  ask(app, `Delete ${name} and its checkpoints for good?`, 'delete', () => deleteRun(app.workbench.workspace, name))
}

/** It asks only if the run's cap has to be raised. */
async function resume(app: App, run: RunView, workbench = app.workbench): Promise<void> {
  if (isStillCapped(workbench, run)) {
    const maxCost = higherCap(run.cappedAt ?? 0)
    const raise = () => app.attempt(() => resume(app, run, { ...workbench, maxCost }))
    return ask(app, `Raise the cap of ${run.name} to ${money(maxCost)}, and resume it?`, 'raise it', raise)
  }
  await resumeRun(workbench, run.name)
  app.runs.enter()
}

/** Does something to the runs only once the user has said yes. */
function ask(app: App, text: string, verb: string, action: () => void): void {
  const onYes = () => {
    action()
    app.runs.enter()
  }
  app.mode = { kind: 'question', text, verb, onYes }
}
