import { commandOf } from '../../core/app/runs/logs/command.ts'
import { type RunView, stateOf } from '../../core/app/runs/logs/watch.ts'
import { deleteRun, forceStopRuns, resumeRun, stopRun, stopRuns } from '../../core/app/runs/manage.ts'
import { higherCap, isStillCapped } from '../../core/app/runs/working/budget.ts'
import { money } from '../../core/store/spend.ts'
import { byForm } from '../jobs/keys.ts'
import { traceRun } from '../lineage/keys.ts'
import { type Command, unless } from '../shell/command.ts'
import { CHAT, DELETE, EXPORT, NO_RUN_YET, SERVE, VOTE } from '../shell/keys.ts'
import { reportText } from '../text/report.ts'
import { diagnosisPage, reportOf } from '../text/runs.ts'
import { TokensMode } from '../tokens/state.ts'
import { openAuditForm } from './audit.ts'
import { openEvaluationForm, showEvaluation } from './evaluation.ts'
import { openExport, openServe } from './export.ts'
import type { RunsTab } from './state.ts'

/** A command on the selected run. */
function onRun(
  command: Pick<Command<RunsTab>, 'keys' | 'label' | 'hint' | 'help' | 'waits' | 'spends' | 'cli'>,
  act: (runs: RunsTab, run: RunView) => unknown,
  blocked?: (run: RunView, runs: RunsTab) => string | undefined,
): Command<RunsTab> {
  return {
    ...command,
    blocked: (runs) => (runs.list.selected ? blocked?.(runs.list.selected, runs) : NO_RUN_YET),
    run: (runs) => runs.list.selected && act(runs, runs.list.selected),
  }
}

function needsPolicy(run: RunView, runs: RunsTab): string | undefined {
  const product = runs.productOf(run)
  if (product === 'reward') return `${run.name} scores replies and writes none. Give its name as a reward.`
  return (
    unless(product, `${run.name} does not train a policy.`) ??
    unless(run.hasCheckpoint, `${run.name} has no checkpoint yet.`)
  )
}

const needsExamples = ({ name, spec }: RunView, { shell }: RunsTab) =>
  unless(shell.workbench.plugins.trainerOf(spec)?.examples, `${name} does not learn from stored examples.`)

const isGoing = ({ status }: RunView) => status === 'running'

const OVERLAY_HINTS = { runs: 'overlay', means: 'means', alone: 'alone' }

export const runs: Command<RunsTab>[] = [
  {
    keys: ['o'],
    hint: (runs) => OVERLAY_HINTS[runs.overlay.nextMode],
    help: "For a group or marked runs: chart each run, each trainer's mean, or the selected run alone",
    when: (runs) => runs.overlay.runs.length > 1,
    run: (runs) => runs.overlay.cycle(),
  },
  {
    keys: ['u'],
    hint: 'unmark',
    help: 'Unmark every run',
    when: (runs) => runs.overlay.marked.size > 0,
    run: (runs) => runs.overlay.marked.clear(),
  },
  onRun(CHAT, ({ shell }, { name, spec }) => shell.chatWith(name, spec), needsPolicy),
  onRun(
    VOTE,
    ({ shell }, { name, spec }) => spec.model && shell.voteOn(name, spec.model.name),
    (run, runs) => needsPolicy(run, runs) ?? unless(run.spec.model, `${run.name} did not train a language model.`),
  ),
  onRun(
    {
      keys: ['v'],
      hint: 'evaluate',
      help: 'Evaluate it: compare it with the model that it started from, on held-out tasks',
      cli: ['eval'],
    },
    ({ shell }, run) => openEvaluationForm(shell, run),
    needsPolicy,
  ),
  onRun(
    {
      ...EXPORT,
      help: 'Export the run: its adapter, the merged model, its prompt or its small policy',
      cli: ['runs export'],
    },
    ({ shell }, { name }) => openExport(shell, name),
    ({ name, hasCheckpoint, spec }) =>
      unless(spec.model ?? spec.numeric, `${name} has nothing to export.`) ??
      unless(hasCheckpoint, `${name} has no checkpoint yet.`),
  ),
  onRun(SERVE, ({ shell }, { name }) => openServe(shell, name), needsPolicy),
  onRun(
    { keys: ['r'], help: 'Show its report: whether it worked, replies before and after, and what to try next' },
    (runs, { name, report }) =>
      report && runs.shell.showResults(`Report on ${name}`, (width) => reportText(report, width)),
    (run) => unless(reportOf(run), `${run.name} has no report. A run gets one when it is done.`),
  ),
  onRun({ keys: ['V'], help: 'Show its latest evaluation' }, ({ shell }, run) => showEvaluation(shell, run)),
  onRun({ keys: ['Y'], help: 'Copy the command that trains it again' }, (runs, { spec }) =>
    runs.shell.copy(['the command', commandOf(spec)]),
  ),
  {
    keys: ['H'],
    hint: 'heat map',
    help: 'Switch between the curves and the heat map, for a run that has one',
    when: (runs) => Boolean(runs.list.selected?.heatMap),
    run: (runs) => runs.toggleLearned(),
  },
  {
    keys: ['H'],
    hint: 'prompt',
    help: 'Switch between the curves and how the prompt has changed, for a run that learns one',
    when: (runs) => Boolean(runs.list.selected?.diff),
    run: (runs) => runs.toggleLearned(),
  },
  {
    keys: ['left', 'right', 'h', 'l'],
    label: '← →',
    hint: 'metric',
    help: 'Chart another metric (also h and l)',
    blocked: (runs) => unless(runs.metric, 'There are no metrics yet.'),
    run: (runs, { name }) => runs.stepMetric(name === 'left' || name === 'h' ? -1 : 1),
  },
  onRun(
    { keys: ['s'], hint: 'stop', help: 'Stop the run; again, end it by force. It asks first', cli: ['runs stop'] },
    askToStop,
    ({ name, status }) => unless(status === 'running', `${name} is not running.`),
  ),
  {
    keys: ['S'],
    help: 'Stop all of its group, or it and the marked runs. It asks first',
    blocked: (runs) => unless(runs.overlay.runs.some(isGoing), 'None of them is running.'),
    run: askToStopAll,
  },
  onRun({ keys: [' '], hint: 'mark', help: 'Mark it, to overlay it on whichever run is selected' }, (runs, run) =>
    runs.overlay.toggleMark(run),
  ),
  onRun(
    {
      keys: ['R'],
      hint: 'resume',
      help: 'Resume the run from its checkpoint',
      cli: ['runs resume'],
      waits: true,
      spends: true,
    },
    resume,
    (run) => unless(run.status !== 'running' && run.status !== 'done', `${run.name} is ${stateOf(run)}.`),
  ),
  onRun({ ...DELETE, help: 'Delete the run. It asks first', cli: ['runs delete'] }, askToDelete, (run) =>
    unless(stateOf(run) !== 'running', `${run.name} is running. Press s to stop it first.`),
  ),
  onRun(
    {
      keys: ['T'],
      hint: 'tokens',
      help: 'Show the tokens of its training examples: which carry loss, and what was left out',
    },
    (runs, { name }) => (runs.shell.mode = new TokensMode(runs.shell, name)),
    needsExamples,
  ),
  onRun({ keys: ['!'], help: 'Show its diagnosis: what is going wrong, the evidence and what to try' }, (runs, run) =>
    runs.shell.showResults(`Diagnosis of ${run.name}`, () => diagnosisPage(run)),
  ),
  {
    keys: ['X'],
    help: 'Audit a reward: try it on empty, padded, repeated and prompt-echoing answers',
    cli: ['audit'],
    run: (runs) => {
      const { selected } = runs.list
      return openAuditForm(runs.shell, selected, selected && runs.productOf(selected) === 'reward')
    },
  },
  byForm({ command: 'recipes run', title: 'Run a recipe' }, { keys: ['P'], hint: 'recipe' }),
  byForm(
    { command: 'compare', title: 'Compare trainers', initial: { env: 'chat' } },
    {
      keys: ['F'],
      hint: 'compare trainers',
      help: 'Compare trainers on one budget, by their frontier of reward against KL',
    },
  ),
  traceRun(({ list }: RunsTab) => list.selected?.name, NO_RUN_YET),
]

function askToStop(runs: RunsTab, { name, queued, stopping, report }: RunView): void {
  const text = report
    ? `Stop measuring ${name}? It is trained, and stays so.`
    : `Stop ${name}? It ${queued ? 'leaves the queue' : 'saves a checkpoint first'}, and can be resumed.`
  if (stopping) askToForce(runs, [name])
  else ask(runs, text, 'stop', () => stopRun(runs.shell.workbench.workspace, name))
}

function askToStopAll(runs: RunsTab): void {
  const going = runs.overlay.runs.filter(isGoing)
  const names = going.map(({ name }) => name)
  if (going.every(({ stopping }) => stopping)) askToForce(runs, names)
  else
    ask(runs, `Stop ${names.join(', ')}? They can be resumed.`, 'stop', () =>
      stopRuns(runs.shell.workbench.workspace, names),
    )
}

function askToForce(runs: RunsTab, names: string[]): void {
  const force = () => runs.shell.attempt(() => forceStopRuns(runs.shell.workbench.workspace, names))
  ask(runs, `End ${names.join(', ')} now, at the last checkpoint? The step under way is lost.`, 'end now', force)
}

function askToDelete(runs: RunsTab, { name }: RunView): void {
  ask(runs, `Delete ${name} and its checkpoints for good?`, 'delete', () =>
    deleteRun(runs.shell.workbench.workspace, name),
  )
}

/** It asks only if the run's cap has to be raised. */
async function resume(runs: RunsTab, run: RunView, workbench = runs.shell.workbench): Promise<void> {
  if (isStillCapped(workbench, run)) {
    const maxCost = higherCap(run.cappedAt ?? 0)
    const raise = () => runs.shell.attempt(() => resume(runs, run, { ...workbench, maxCost }))
    return ask(runs, `Raise the cap of ${run.name} to ${money(maxCost)}, and resume it?`, 'raise it', raise)
  }
  await resumeRun(workbench, run.name)
  runs.enter()
}

/** Does something to the runs only once the user has said yes. */
function ask(runs: RunsTab, text: string, verb: string, action: () => void): void {
  const onYes = () => {
    action()
    runs.enter()
  }
  runs.shell.ask(text, verb, onYes)
}
