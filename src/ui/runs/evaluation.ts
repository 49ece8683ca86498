import { evaluateInBackground } from '../../core/app/evaluation/background.ts'
import { withDefaults } from '../../core/app/evaluation/defaults.ts'
import { type Asked, openHeldOut } from '../../core/app/evaluation/evaluate.ts'
import { latestEvaluation } from '../../core/app/evaluation/saved.ts'
import { baselinesOf } from '../../core/app/evaluation/trained-with.ts'
import { SPLITS } from '../../core/app/names/environment.ts'
import { judgeReaders } from '../../core/app/names/score.ts'
import type { RunView } from '../../core/app/runs/logs/watch.ts'
import type { App } from '../app/app.ts'
import {
  environmentField,
  environmentsOf,
  inputFields,
  modelNames,
  optionalField,
  SETTINGS_FIELD,
  setupIn,
} from '../forms/fields.ts'
import type { Field } from '../forms/form.ts'
import { evaluationText } from '../text/evaluation.ts'

/** What is left empty is the run's own, so Enter compares it with its starting model as `reins eval` does. */
export function openEvaluationForm(app: App, { name, spec }: RunView): void {
  const { workbench } = app
  const inputs = inputFields(workbench)
  const own = (field: Field, placeholder: string): Field => ({
    ...field,
    initial: '',
    placeholder,
    choices: [...new Set(['', ...(field.choices ?? [])])],
  })
  const splits = { name: 'split', help: 'Keep the test split for the last word.', choices: SPLITS, closed: true }
  const fields: Field[] = [
    { ...inputs.model, name: 'against', initial: baselinesOf(workbench, spec)[0] ?? '', placeholder: 'nothing' },
    own(environmentField(environmentsOf(workbench.plugins), ''), "the run's own"),
    own(inputs.rewards, "the run's own, or what fits the data"),
    own(inputs.data, "the run's own"),
    own({ ...splits, initial: '' }, 'what is held out'),
    { name: 'tasks', help: 'At most this many.', initial: '40' },
    optionalField('judge', 'A model that also compares the two.', modelNames(workbench)),
    SETTINGS_FIELD,
  ]

  app.openForm({
    title: `Evaluate ${name}`,
    verb: 'evaluate',
    fields: () => fields,
    async submit(values) {
      const policies = [values.against, name].filter(Boolean)
      const split = SPLITS.find((each) => each === values.split)
      const [environment, judge] = [values.environment || undefined, values.judge || undefined]
      const request: Asked = { ...setupIn(values, spec), environment, split, judge }
      await openHeldOut(
        workbench,
        policies,
        await withDefaults(workbench, policies, request),
        judgeReaders(workbench.plugins),
      )
      app.attempt(() => evaluate(app, name, policies, request))
    },
  })
}

export function showEvaluation(app: App, { name }: RunView): void {
  const evaluation = latestEvaluation(app.workbench.workspace, name)
  if (evaluation) app.showResults('Evaluation', (width) => evaluationText(evaluation, width))
  else app.say(`${name} has not been evaluated. Press v to do that.`)
}

async function evaluate(app: App, run: string, policies: string[], request: Asked): Promise<void> {
  const news = `Evaluating ${run}, which goes on if you quit`
  const evaluation = await app.announce(news, (workbench) => evaluateInBackground(workbench, policies, request))
  // The results must not take the keys from someone who is typing or voting.
  if (app.place === 'runs' && !app.mode) app.showResults('Evaluation', (width) => evaluationText(evaluation, width))
  else app.say(`${run} is evaluated. Press V on it in Runs.`)
}
