import type { Audit, AuditRequest } from '../../core/app/audit/audit.ts'
import type { RunView } from '../../core/app/runs/logs/watch.ts'
import { namesIn } from '../../core/data/names.ts'
import {
  environmentField,
  environmentsOf,
  hasChatRole,
  inputFields,
  modelNames,
  optionalField,
  settingsFieldOf,
  taskDataField,
} from '../forms/fields.ts'
import type { Field } from '../forms/form.ts'
import { flagsFor } from '../shell/jobs.ts'
import type { Shell } from '../shell/shell.ts'
import { setupFlags, setupIn } from './setup.ts'

/** The form starts with the selected run's rewards or, if the run trained a reward model, with that model. */
export async function openAuditForm(shell: Shell, run?: RunView, isReward = false): Promise<void> {
  const { AUDIT_TASKS, openAudit } = await import('../../core/app/audit/audit.ts')
  const { auditText } = await import('../text/audit.ts')
  const { workbench } = shell
  const inputs = inputFields(workbench)
  const environments = environmentsOf(workbench.plugins).filter(hasChatRole)
  const spec =
    !run?.spec.numeric && environments.some(({ name }) => name === run?.spec.environment) ? run?.spec : undefined
  const rewards = run && isReward ? [run.name] : (spec?.rewards ?? [])
  const model = optionalField('model', 'Who gives the honest answers.', modelNames(workbench))
  const fields: Field[] = [
    { ...inputs.rewards, initial: rewards.join(', ') },
    environmentField(environments, spec?.environment),
    taskDataField(inputs.data, namesIn(spec?.data)[0]),
    { ...model, placeholder: 'references, or the default model' },
    { name: 'tasks', help: 'At most this many. Five answers to each are scored.', initial: String(AUDIT_TASKS) },
    settingsFieldOf(spec),
  ]

  shell.openForm({
    title: 'Audit a reward',
    verb: 'audit',
    fields: () => fields,
    async submit(values) {
      const request: AuditRequest = {
        ...setupIn(shell, values, spec),
        environment: values.environment,
        split: 'train',
        model: values.model || undefined,
      }
      await openAudit(workbench, request)
      const onDone = (found: Audit) => shell.showResults('Reward audit', () => auditText(found))
      shell.jobs.begin({
        title: 'Audit the rewards',
        args: ['audit', ...setupFlags(request), ...flagsFor({ model: request.model })],
        onDone,
      })
    },
  })
}
