/** An export's model card. It is made to be published, so it has a report's figures and none of its texts. */
import { statSync } from 'node:fs'
import { isAbsolute } from 'node:path'
import { figure, interval } from '../../base/figures.ts'
import { describeOptions, type Settings } from '../../base/options.ts'
import type { ModelSource } from '../../contracts/index.ts'
import { partsOf } from '../../data/names.ts'
import { findResult, openRun, type RunResult } from '../../store/runs/folder.ts'
import type { Report } from '../../store/runs/report.ts'
import type { Workspace } from '../../store/workspace.ts'
import { latestEvaluation } from '../evaluation/saved.ts'
import type { Project } from '../names/resolver.ts'
import { RunWatcher } from '../runs/logs/watch.ts'
import { shareable } from './shareable.ts'

export const CARD = 'README.md'

const FORMATS = {
  adapter: { what: 'a PEFT adapter', library: 'peft' },
  merged: { what: 'a merged model for transformers', library: 'transformers' },
  gguf: { what: 'a merged model in GGUF', library: 'gguf' },
  policy: { what: 'a small policy', library: undefined },
  text: { what: 'a system prompt', library: undefined },
}
const VERDICTS = {
  better: 'It beats that baseline.',
  worse: 'It loses to that baseline.',
  unclear: 'It is unclear whether it beats that baseline.',
}
const HELD_OUT_METRIC = /^(eval[_/]|test\/)/

interface Form {
  format: keyof typeof FORMATS
  quantize?: string
  /** The base, if it is not to be taken from the run's spec. */
  model?: Pick<ModelSource, 'base' | 'revision'>
}

type Shown = (value: unknown) => string

export function cardOf(
  { plugins, workspace }: Pick<Project, 'plugins' | 'workspace'>,
  saved: RunResult,
  form: Form,
): string {
  const { spec, step } = saved
  const { what, library } = FORMATS[form.format]
  const { base, revision } = form.model ?? spec.model ?? {}
  const shown = (value: unknown) => code(String(shareable(value, spec.cwd)))
  const isOnHub = base && !isAbsolute(base) && !spec.model?.endpoint
  const header = { base_model: isOnHub ? base : undefined, library_name: library, tags: ['reins'] }
  const facts = {
    'Base model': base,
    Revision: revision,
    'Continued from': spec.model?.adapterPath || spec.model?.learned ? spec.model.name : undefined,
    Trainer: spec.trainer,
    Backend: spec.backend,
    Data: partsOf(spec.data),
    Environment: spec.environment,
    Role: spec.role,
    Rewards: spec.rewards,
    Seed: spec.seed,
    Precision: spec.model?.precision,
  }
  const options = shareable(
    { ...spec.model?.options, ...spec.options, ...withoutCommands(plugins, spec.settings) },
    spec.cwd,
  )

  const { report, curves } = new RunWatcher(workspace, spec.name).view
  const reportedStep = openRun(workspace, spec.name).result()?.step
  const metrics = [...curves].flatMap(([name, { steps, values }]) => {
    const at = steps.findLastIndex((each) => each <= step)
    return at < 0 ? [] : [{ name, line: `- ${shown(name)}: ${figure(values[at])} at step ${steps[at]}` }]
  })
  const own = reportedStep === step ? report : undefined
  const evaluated = evaluationOf(workspace, saved, shown)
  const isHeldOut =
    evaluated.length > 0 ||
    (own?.figure && own.figure.split !== 'train') ||
    metrics.some(({ name }) => HELD_OUT_METRIC.test(name))

  const blocks = [
    // JSON is YAML too.
    [
      '---',
      ...Object.entries(header).flatMap(([key, value]) => (value ? `${key}: ${JSON.stringify(value)}` : [])),
      '---',
    ],
    `# ${shown(spec.name)}`,
    `Step ${step} of a run trained with Reins, as ${what}${form.quantize ? ` (${form.quantize})` : ''}.`,
    Object.entries(facts).flatMap(([label, value]) => {
      const values = [value ?? []].flat()
      return values.length > 0 ? `- ${label}: ${values.map(shown).join(', ')}` : []
    }),
    '## Results',
    isHeldOut ? [] : 'Nothing was measured on held-out data.',
    ...findingsIn(own, shown),
    ...evaluated,
    report && !own ? `The run's report is of step ${reportedStep}, so it is left out.` : [],
    ...(metrics.length > 0 ? ['The last metrics that the run logged:', metrics.map(({ line }) => line)] : []),
    form.quantize && (own || isHeldOut || metrics.length > 0)
      ? `These were measured before rounding to ${form.quantize}.`
      : [],
    '## Options',
    // No line of JSON starts with a backtick, so none can end the block.
    ['```json', JSON.stringify(options, null, 2), '```'],
  ]
  const texts = blocks.map((block) => [block].flat().join('\n'))
  return `${texts.filter(Boolean).join('\n\n')}\n`
}

/** A command line may hold a password in any form. */
function withoutCommands({ environments }: Project['plugins'], settings: Settings): Settings {
  const commands = environments.flatMap(({ name, options }) =>
    describeOptions(options).flatMap((option) =>
      option.names === 'command' ? [option.name, `${name}.${option.name}`] : [],
    ),
  )
  return Object.fromEntries(Object.entries(settings).filter(([key]) => !commands.includes(key)))
}

/** The run's latest evaluation, if that was of this checkpoint and on held-out tasks. */
function evaluationOf(workspace: Workspace, { folder, spec }: RunResult, shown: Shown): (string | string[])[] {
  const evaluation = latestEvaluation(workspace, spec.name)
  if (!evaluation || !['test', 'validation'].includes(evaluation.split)) return []
  const { environment, split, results, report, objective = 'reward' } = evaluation
  const madeAt = (path: string) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0
  // A run's name means another checkpoint once it has trained on.
  const isOfThis = results.some(({ policy }) => findResult(workspace, policy)?.folder === folder)
  if (!isOfThis || madeAt(report) < madeAt(folder)) return []
  const lines = results.flatMap(({ policy, n, metrics, differences }) => {
    const [own, difference] = [metrics[objective], differences?.[objective]]
    const against = difference ? `, and ${interval(difference, true)} against the first` : ''
    return own ? `- ${shown(policy)}: ${interval(own)} in ${n} episodes${against}` : []
  })
  const where = `the ${shown(split)} split of ${shown(environment)}`
  return lines.length > 0 ? [`An evaluation on ${where} gave this ${shown(objective)}, with 95% intervals:`, lines] : []
}

function findingsIn(report: Report | undefined, shown: Shown): string[] {
  const findings: string[] = []
  if (report?.figure) {
    const { metric, baseline, before, after, difference, split, tasks } = report.figure
    const where = `${tasks ? `${tasks} tasks of ` : ''}the ${shown(split)} split`
    findings.push(
      `On ${where}, ${shown(metric)} was ${figure(after)}, against ${figure(before)} for ${shown(baseline)}. ` +
        `The difference, with its 95% interval, is ${interval(difference, true)}. ` +
        (split === 'train' ? 'The run trained on that split.' : VERDICTS[report.verdict]),
    )
  }
  if (report?.general) {
    const { asked, before, after } = report.general
    findings.push(
      `Of ${asked} simple questions on other matters, it got ${after} right, and ${before} before training.`,
    )
  }
  return findings
}

/** Markdown shows it as it is, whatever it holds. */
function code(text: string): string {
  const line = text.replace(/\s+/g, ' ')
  const fence = '`'.repeat(1 + Math.max(0, ...(line.match(/`+/g) ?? []).map(({ length }) => length)))
  return fence.length > 1 ? `${fence} ${line} ${fence}` : fence + line + fence
}
