/** Plays a run beside what it has to beat, on as many tasks as its length pays for. */
import { UserError } from '../../base/errors.ts'
import { figure } from '../../base/figures.ts'
import { CutShort } from '../../base/plugin-calls.ts'
import type { Row } from '../../contracts/index.ts'
import type { Figure } from '../../store/runs/report.ts'
import { estimateTokens } from '../../store/spend.ts'
import { EXAMPLES, examplesIn } from '../evaluation/cases.ts'
import { withDefaults } from '../evaluation/defaults.ts'
import { type Evaluation, type EvaluationRequest, evaluate } from '../evaluation/evaluate.ts'
import { ANSWER_MEASURES } from '../evaluation/fitting.ts'
import { baselinesOf, environmentOf, openEndedEnvironment } from '../evaluation/trained-with.ts'
import { PERMISSION } from '../playing/inherit.ts'
import { reportTasks, TASKS } from '../runs/job/report-size.ts'
import { isOffline } from '../runs/job/trained-on.ts'
import type { RunView } from '../runs/logs/watch.ts'
import type { Workbench } from '../workbench.ts'
import { type Finding, summaryOf } from './logged.ts'

/** A run that is long enough meets so many of its environment's baselines, on fewer tasks. */
const SEVERAL = { baselines: 3, tasks: 50 }
/** The limit on a reply, for a run that was trained with none. */
const TOKENS = { least: 48, example: 80, most: 256 }

/** From this score on its own training rows, a model knows them. */
const LEARNED = 0.8

/** It has no summary if nothing could score the tasks. */
export async function measuredFinding(workbench: Workbench, view: RunView): Promise<Partial<Finding>> {
  const { name, spec } = view
  // The environment's own tasks would say nothing about the documents of the user's sessions.
  if ('session_questions' in view.metrics)
    return 'test/lead' in view.metrics ? {} : { summary: 'There is too little feedback yet to tell whether it helps.' }
  const baselines = baselinesOf(workbench, spec)
  if (baselines.length === 0) return { notes: ['Its environment has no baseline to compare it with.'] }
  const offline = isOffline(workbench, spec)
  // One that never played in a team or with tools is not made to here, where that could take longer than it trained.
  const place = offline ? openEndedEnvironment(workbench) : environmentOf(workbench, spec)
  const isSlow = !place.openEnded && Object.values(place.roles).some(({ kind }) => kind === 'chat')
  const sized = Math.max(reportTasks(seenBy(workbench, view)), isSlow ? TASKS.fewest : TASKS.usual)
  const tasks = spec.forecast ? spec.forecast.reportTasks : sized
  if (!tasks) return { notes: ['It was not measured, since that would add much to its paid calls.'] }

  const policies = [baselines[0], name]
  // Only here may it have the permissions that it was trained with.
  const settings = Object.fromEntries(Object.entries(spec.settings).filter(([key]) => !offline && PERMISSION.test(key)))
  const request = await withDefaults(workbench, policies, { tasks, settings }, place)
  const play = (asked: EvaluationRequest, changes: Partial<EvaluationRequest>, maxTokens: number) =>
    evaluate(workbench, policies, { ...asked, ...changes, settings: { ...asked.settings, maxTokens } })

  if (request.usualReward) {
    const examples = examplesIn((await play(request, { tasks: EXAMPLES, byPreference: false }, TOKENS.example)).cases)
    const trainedOn = () => withDefaults(workbench, policies, { tasks, split: 'train' }, place)
    const judged = request.byPreference ? request : await trainedOn()
    if (!judged.byPreference) return { examples, notes: ['Nothing in its data can score a new reply.'] }
    // The stored replies are what is read, so the model need write none.
    return { ...findingIn(await play(judged, {}, 1), judged), examples }
  }
  if (offline) return findingIn(await play(request, {}, replyLimit(request)), request)
  if (!spec.numeric) return findingIn(await evaluate(workbench, policies, request), request)
  const rivals = spec.forecast || tasks < TASKS.most ? [baselines[0]] : baselines.slice(0, SEVERAL.baselines)
  return againstStrongest(workbench, name, rivals, { ...request, tasks: Math.min(tasks, SEVERAL.tasks) })
}

/** Episodes, examples or an environment's steps, as its trainer counts. */
function seenBy(workbench: Workbench, { spec, step }: RunView): number {
  const { sampling, batchSize = 1 } = workbench.plugins.traitsOf(spec)
  return (
    step *
    (sampling && !isOffline(workbench, spec) ? (sampling.prompts * sampling.samples) / sampling.reuse : batchSize)
  )
}

/** Room for the longest reference. A number may take any amount of working out. */
function replyLimit({ rows = [], settings = {} }: EvaluationRequest): number {
  if (Object.values(settings).includes('last-number')) return TOKENS.most
  const textOf = (row: Row) =>
    row.kind === 'prompt' ? (row.solution ?? row.reference) : 'completion' in row ? row.completion[0]?.content : ''
  const longest = rows.reduce((most, row) => Math.max(most, estimateTokens(textOf(row) ?? '')), 0)
  return Math.min(TOKENS.most, Math.max(TOKENS.least, Math.ceil(1.5 * longest)))
}

async function againstStrongest(
  workbench: Workbench,
  run: string,
  baselines: string[],
  request: EvaluationRequest,
): Promise<Finding> {
  const findings: Finding[] = []
  const others: string[] = []
  for (const baseline of baselines) {
    try {
      findings.push(findingIn(await evaluate(workbench, [baseline, run], request), request))
    } catch (error) {
      if (findings.length === 0 || !(error instanceof UserError) || error instanceof CutShort) throw error
      others.push(`${baseline} could not play. ${error.message}`)
    }
  }
  const [strongest, ...rest] = findings.sort(
    (a, b) => (b.figure?.before ?? -Infinity) - (a.figure?.before ?? -Infinity),
  )
  const scores = rest.flatMap(({ figure: own }) => (own ? `${own.baseline} ${figure(own.before)}` : []))
  const weaker = scores.length > 0 ? [`Weaker baselines: ${scores.join(', ')}.`] : []
  return { ...strongest, examples: [], notes: [...strongest.notes, ...weaker, ...others] }
}

function findingIn(evaluation: Evaluation, { why = {} }: EvaluationRequest): Finding {
  const { results, objective = 'reward', rewards, split, warnings } = evaluation
  const [first, { metrics, differences = {}, verdict = 'unclear', reason }] = results
  const baseline = first.policy
  const paired = (evaluation.rows ?? []).filter((row) => row.policy === baseline && Number.isFinite(row[objective]))
  const measured: Figure | undefined = Number.isFinite(differences[objective]?.mean)
    ? {
        metric: objective === 'reward' ? rewards.join(' + ').replace(/^environment$/, objective) : objective,
        baseline,
        before: first.metrics[objective].mean,
        after: metrics[objective].mean,
        difference: differences[objective],
        split,
        tasks: paired.length,
      }
    : undefined
  return {
    verdict,
    summary:
      split === 'train'
        ? `${learnedText(measured)}. With no test rows held out, there is no verdict on new prompts.`
        : summaryOf(verdict, baseline, reason),
    figure: measured,
    notes: [...(split === 'validation' ? [why.tasks] : []), why.measure, ...warnings].filter(
      (note) => note !== undefined,
    ),
    examples: examplesIn(evaluation.cases),
  }
}

/** A model that only picks up the style of its examples gains too, so it has to give most of their answers. */
export function hasLearned(measured?: Figure): boolean {
  return measured && ANSWER_MEASURES.includes(measured.metric) ? measured.after >= LEARNED : hasGained(measured)
}

function hasGained(measured?: Figure): boolean {
  return (measured?.difference.low ?? 0) > 0
}

function learnedText(measured?: Figure): string {
  if (hasLearned(measured)) return 'It learned what it was trained on'
  return `It has ${hasGained(measured) ? 'learned only part of' : 'not clearly learned even'} what it was trained on`
}
