import type { AuditRequest } from '../../core/app/audit/audit.ts'
import { auditInBackground } from '../../core/app/evaluation/background.ts'
import type { RunView } from '../../core/app/runs/logs/watch.ts'
import { namesIn } from '../../core/data/names.ts'
import type { App } from '../app/app.ts'
import {
  environmentField,
  environmentsOf,
  hasChatRole,
  inputFields,
  modelNames,
  optionalField,
  settingsFieldOf,
  setupIn,
  taskDataField,
} from '../forms/fields.ts'
import type { Field } from '../forms/form.ts'

/** The form starts with the selected run's rewards or, if the run trained a reward model, with that model. */
export async function openAuditForm(app: App, run?: RunView): Promise<void> {
  const { AUDIT_TASKS, openAudit } = await import('../../core/app/audit/audit.ts')
  const { workbench } = app
  const inputs = inputFields(workbench)
  const environments = environmentsOf(workbench.plugins).filter(hasChatRole)
  const spec =
    !run?.spec.numeric && environments.some(({ name }) => name === run?.spec.environment) ? run?.spec : undefined
  const rewards = run && app.runs.productOf(run) === 'reward' ? [run.name] : (spec?.rewards ?? [])
  const model = optionalField('model', 'Who gives the honest answers.', modelNames(workbench))
  const fields: Field[] = [
    { ...inputs.rewards, initial: rewards.join(', ') },
    environmentField(environments, spec?.environment),
    taskDataField(inputs.data, namesIn(spec?.data)[0]),
    { ...model, placeholder: 'references, or the default model' },
    { name: 'tasks', help: 'At most this many. Five answers to each are scored.', initial: String(AUDIT_TASKS) },
    settingsFieldOf(spec),
  ]

  app.openForm({
    title: 'Audit a reward',
    verb: 'audit',
    fields: () => fields,
    async submit(values) {
      const request: AuditRequest = { ...setupIn(values, spec), split: 'train', model: values.model || undefined }
      await openAudit(workbench, request)
      app.attempt(() => showAudit(app, request))
    },
  })
}

async function showAudit(app: App, request: AuditRequest): Promise<void> {
  const found = await app.announce('Auditing the rewards', (workbench) => auditInBackground(workbench, request))
  const [{ auditText }, { verdictText }] = await Promise.all([
    import('../text/audit.ts'),
    import('../../core/app/audit/verdicts.ts'),
  ])
  // The results must not take the keys from someone who is typing or voting.
  if (app.place !== 'runs' || app.mode) app.say(verdictText(found))
  else app.showResults('Reward audit', () => auditText(found))
}
