/** Answers "did it work?" for a run that has finished training. */
import { messageOf, UserError } from '../../base/errors.ts'
import { CutShort } from '../../base/plugin-calls.ts'
import type { RunFolder } from '../../store/runs/folder.ts'
import type { Example, Report } from '../../store/runs/report.ts'
import { isPaid } from '../cost/forecast.ts'
import { localSource } from '../evaluation/divergence.ts'
import { baselinesOf } from '../evaluation/trained-with.ts'
import { RunWatcher } from '../runs/logs/watch.ts'
import type { Workbench } from '../workbench.ts'
import { checkGeneral } from './general.ts'
import { type Finding, loggedFinding } from './logged.ts'
import { measuredFinding } from './measured.ts'
import { nextFor } from './next.ts'

const LONGEST_TEXT = 400
const UNFINISHED = 'Measuring was cut short. The run itself is complete.'

/** Each report can stand as the last, in case the process ends there. The first takes no time. */
export async function* reportsOn(given: Workbench, folder: RunFolder): AsyncIterable<Report> {
  const workbench: Workbench = { ...given, onActivity: (activity) => activity.total && given.onActivity(activity) }
  const { view } = new RunWatcher(workbench.workspace, folder.name)
  const { name, spec } = view
  const result = folder.result()
  const isPolicy = Boolean(workbench.plugins.trainerOf(spec)?.policy) || Boolean(localSource(workbench, name))
  let finding = loggedFinding(view, result?.step)

  function reportOf(...more: string[]): Report {
    const { figure, examples, general, notes } = finding
    const next = nextFor(workbench, view, finding, isPolicy)
    if (figure?.split === 'train' && !next.command.startsWith('reins eval'))
      more.push(`To test it on new prompts: reins eval ${name} --data FILE`)
    return {
      ...finding,
      notes: [...notes, ...more],
      examples: examples.map(brief),
      general: general && { ...general, lost: general.lost && brief(general.lost) },
      next,
    }
  }

  async function add(subject: string, measure: () => Promise<Partial<Finding>>): Promise<void> {
    try {
      finding = { ...finding, ...(await measure()) }
    } catch (error) {
      if (error instanceof CutShort) throw error
      if (!(error instanceof UserError)) console.error(error)
      finding.notes.push(`${subject} could not be measured. ${messageOf(error).split('\n')[0]}`)
    }
  }

  if (!isPolicy) return yield reportOf()
  yield reportOf(UNFINISHED)
  await add('It', () => measuredFinding(spec.forecast ? workbench : unpaid(workbench), view))
  const [start] = baselinesOf(workbench, spec)
  if (spec.model && !spec.numeric && !isPaid(workbench.config, spec.model.endpoint ?? start)) {
    yield reportOf(UNFINISHED)
    await add('Its general knowledge', async () => ({ general: await checkGeneral(unpaid(workbench), start, name) }))
  }
  yield reportOf()
}

/** For calls that are in no forecast. */
function unpaid(workbench: Workbench): Workbench {
  const meter = workbench.meter.part()
  meter.veto = (name) => (isPaid(workbench.config, name) ? new UserError(`Calls to ${name} are paid for.`) : undefined)
  return { ...workbench, meter }
}

/** Of a prompt it keeps the end, where the question usually is. */
function brief({ prompt, before, after }: Example): Example {
  const start = (text: string) => (text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT)}…` : text)
  const end = prompt.length > LONGEST_TEXT ? `…${prompt.slice(-LONGEST_TEXT)}` : prompt
  return { prompt: end, before: start(before), after: start(after) }
}
