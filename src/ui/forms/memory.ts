/** What was last chosen in each form, kept in the workspace. It is a convenience, so losing it is no error. */
import { isDeepStrictEqual } from 'node:util'
import { PERMISSION } from '../../core/app/playing/inherit.ts'
import { Failure, UserError } from '../../core/base/errors.ts'
import { readObject, writeWhole } from '../../core/base/files.ts'
import { FORMAT_VERSION } from '../../core/store/migrations.ts'
import type { Workspace } from '../../core/store/workspace.ts'
import type { FormSpec, Values } from './form.ts'

const FILE = 'forms.json'

function everyForm(workspace: Workspace): Record<string, Values> {
  return Object(readObject<{ forms: unknown }>(workspace.path(FILE))?.forms)
}

/** Less the choices that are no longer on offer. A permission is never recalled, since the workspace may be another's. */
export function recall(workspace: Workspace, spec: FormSpec): Values {
  const stored = Object.entries(Object(everyForm(workspace)[spec.title])).map(([name, value]) => [name, String(value)])
  const values: Values = Object.fromEntries(stored.filter((entry) => !entry.some((text) => PERMISSION.test(text))))
  try {
    for (const { name, closed, choices } of spec.fields(values))
      if (closed && !choices?.includes(values[name])) delete values[name]
    return values
  } catch (error) {
    if (error instanceof UserError) return {}
    throw error
  }
}

export function remember(workspace: Workspace, { title }: FormSpec, values: Values): void {
  const forms = everyForm(workspace)
  if (isDeepStrictEqual(forms[title] ?? {}, values)) return
  try {
    workspace.ensure()
    writeWhole(workspace.path(FILE), JSON.stringify({ format: FORMAT_VERSION, forms: { ...forms, [title]: values } }))
  } catch (error) {
    if (!(error instanceof Failure)) throw error
  }
}
