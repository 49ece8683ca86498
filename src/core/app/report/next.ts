/** The one thing to try after a run, from its result and its diagnosis. */
import { describeOptions, type Settings } from '../../base/options.ts'
import type { Next } from '../../store/runs/report.ts'
import { PREFERENCE } from '../evaluation/preference.ts'
import type { Project } from '../names/resolver.ts'
import { isOffline } from '../runs/job/trained-on.ts'
import { commandOf } from '../runs/logs/command.ts'
import type { RunView } from '../runs/logs/watch.ts'
import { chooseTrainer } from '../runs/planning/choose-trainer.ts'
import type { Finding } from './logged.ts'
import { hasLearned } from './measured.ts'

/** A report plays at least so many tasks where there are that many. */
const FEW_TASKS = 20

/** How much a learning rate is raised or lowered. */
const FACTOR = 3
/** Signs that a run games its reward, which matter even if it won. */
const GAMING = ['length', 'kl', 'collapse']

/** `isPolicy` says that the run can be played here. */
export function nextFor(project: Project, view: RunView, finding: Finding, isPolicy: boolean): Next {
  const { name, spec, diagnoses } = view
  const { verdict, figure, general, examples } = finding
  const evaluating = (text: string, flags = ''): Next => ({ text, command: `reins eval ${name}${flags}`, key: 'v' })
  const longer = (text: string): Next => ({ text, command: again(project, view, {}, 2 * view.total) })
  const atRate = (factor: number, text: string): Next | undefined => {
    const { learningRate } = spec.options
    if (typeof learningRate !== 'number') return undefined
    return { text, command: again(project, view, { learningRate: Number((learningRate * factor).toPrecision(2)) }) }
  }

  function forTrouble(): Next | undefined {
    const hasWorked = verdict === 'better' || (figure?.split === 'train' && hasLearned(figure))
    const { kind, title } = diagnoses.find((each) => !hasWorked || GAMING.includes(each.kind)) ?? {}
    if (kind === 'length' || kind === 'no-signal')
      return { text: `${title}, so read what was rewarded.`, command: `reins runs samples ${name}` }
    if (general?.isWorse)
      return atRate(
        1 / FACTOR,
        'If it has to answer other questions too, add some to its data, or train it more gently.',
      )
    if (kind === 'no-learning') return atRate(FACTOR, `${title}, so try a higher learning rate.`)
    if (kind) return atRate(1 / FACTOR, `${title}, so try a lower learning rate.`)
    // One that has yet to catch up with a baseline needs more training. One that fell below its own start needs less.
    return verdict === 'worse' && isPolicy && spec.model ? atRate(1 / FACTOR, 'Try a lower learning rate.') : undefined
  }

  const remedy = forTrouble()
  if (remedy) return remedy
  if (!isPolicy) {
    if (figure && verdict !== 'better') return longer('Give it more data if you can, or train it for longer.')
    if (project.plugins.trainerOf(spec)?.reward)
      return {
        text: 'Before you train on it, see what it pays for.',
        command: `reins audit --reward ${name}`,
        key: 'X',
      }
    return { text: 'See its curves and notes.', command: `reins runs show ${name}`, key: '!' }
  }
  if (figure?.split === 'train' && !hasLearned(figure)) return longer('Train it for longer.')
  if (figure?.split === 'train' && figure.metric !== PREFERENCE)
    return evaluating('Ask it in other words: write a file with a question and an answer in each row.', ' --data FILE')
  if (figure ? figure.split === 'train' : examples.length > 0)
    return { ...evaluating('Have it compared blind on new prompts.', ' --judge MODEL'), key: 'B' }
  if (!figure) return evaluating('Measure it on held-out tasks.')
  if (verdict === 'better')
    return spec.model
      ? { ...evaluating('Try it yourself, or read more of its replies.'), key: 'n' }
      : evaluating('See all its metrics.')
  if (verdict === 'unclear' && spec.numeric && spec.data && figure.tasks !== undefined && figure.tasks < FEW_TASKS)
    return evaluating(
      'Its data holds out too few tasks to tell. Add more, or measure it on another file.',
      ' --data FILE',
    )
  // A simulator's episodes cost little, so more of them are the quickest way to know.
  if (verdict === 'unclear' && spec.numeric)
    return { text: 'Compare them on more tasks.', command: `reins eval ${figure.baseline} ${name} --tasks 1000` }
  return verdict === 'unclear' && isOffline(project, spec)
    ? longer('Give it more data if you can, or train it for longer.')
    : longer('Train it for longer.')
}

/** Only the options that the user chose are spelled out. */
function again(project: Project, { spec }: RunView, changes: Settings, steps = spec.steps): string {
  const { trainer, usual } = chooseTrainer(project, spec)
  const chosen = describeOptions(trainer.options).flatMap(({ name, default: value }) => {
    const isUsual = JSON.stringify(spec.options[name]) === JSON.stringify(usual.options[name] ?? value)
    return isUsual || spec.automatic?.includes(name) ? [] : [[name, spec.options[name]]]
  })
  const options = { ...Object.fromEntries(chosen), ...changes }
  const model = spec.model?.name === project.config.defaultModel && !trainer.loop?.encoder ? undefined : spec.model
  return commandOf({ ...spec, options, steps, model, seed: spec.seed || undefined, engine: undefined })
}
