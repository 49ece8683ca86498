import { withDefaults } from '../../core/app/evaluation/defaults.ts'
import { type Asked, openHeldOut } from '../../core/app/evaluation/evaluate.ts'
import { latestEvaluation, type SavedEvaluation } from '../../core/app/evaluation/saved.ts'
import { baselinesOf } from '../../core/app/evaluation/trained-with.ts'
import { SPLITS } from '../../core/app/names/environment.ts'
import { judgeReaders } from '../../core/app/names/score.ts'
import type { RunView } from '../../core/app/runs/logs/watch.ts'
import {
  environmentField,
  environmentsOf,
  inputFields,
  modelNames,
  optionalField,
  SETTINGS_FIELD,
} from '../forms/fields.ts'
import type { Field } from '../forms/form.ts'
import { flagsFor } from '../shell/jobs.ts'
import type { Shell } from '../shell/shell.ts'
import { evaluationText } from '../text/evaluation.ts'
import { setupFlags, setupIn } from './setup.ts'

/** What is left empty is the run's own, so Enter compares it with its starting model as `reins eval` does. */
export function openEvaluationForm(shell: Shell, { name, spec }: RunView): void {
  const { workbench } = shell
  const inputs = inputFields(workbench)
  const own = (field: Field, placeholder: string): Field => ({
    ...field,
    initial: '',
    placeholder,
    choices: [...new Set(['', ...(field.choices ?? [])])],
  })
  const splits = { name: 'split', help: 'Keep the test split for the last word.', choices: SPLITS, closed: true }
  const fields: Field[] = [
    {
      ...inputs.model,
      name: 'against',
      initial: baselinesOf(workbench, spec)[0] ?? '',
      placeholder: 'where it started',
    },
    own(inputs.rewards, "the run's own, or what fits the data"),
    own(inputs.data, "the run's own"),
    { name: 'tasks', help: 'At most this many.', initial: '40' },
    optionalField('judge', 'A model that also compares the two.', modelNames(workbench)),
    own(environmentField(environmentsOf(workbench.plugins), ''), "the run's own"),
    own({ ...splits, initial: '' }, 'what is held out'),
    SETTINGS_FIELD,
  ]

  shell.openForm({
    title: `Evaluate ${name}`,
    verb: 'evaluate',
    remembers: true,
    fields: () => fields,
    async submit(values) {
      const policies = [values.against, name].filter(Boolean)
      const split = SPLITS.find((each) => each === values.split)
      const judge = values.judge || undefined
      const request: Asked = { ...setupIn(shell, values, spec), split, judge }
      await openHeldOut(
        workbench,
        policies,
        await withDefaults(workbench, policies, request),
        judgeReaders(workbench.plugins),
      )
      const args = ['eval', ...setupFlags(request), ...flagsFor({ split, judge }), '--', ...policies]
      const onDone = (evaluation: SavedEvaluation) => show(shell, evaluation)
      shell.jobs.begin({ title: `Evaluate ${name}`, args, textOf: evaluationText, onDone })
    },
  })
}

export function showEvaluation(shell: Shell, { name }: RunView): void {
  const evaluation = latestEvaluation(shell.workbench.workspace, name)
  if (evaluation) show(shell, evaluation)
  else shell.say(`${name} has not been evaluated. Press v to do that.`)
}

function show(shell: Shell, evaluation: SavedEvaluation): void {
  shell.showResults('Evaluation', (width) => evaluationText(evaluation, width))
}
