import { readableSpec } from '../../core/store/runs/folder.ts'
import { openCommandForm } from '../jobs/form.ts'
import type { Shell } from '../shell/shell.ts'

/** A learned prompt goes to a text file, and weights to a folder, until the user names a .gguf file. */
export function openExport(shell: Shell, name: string): Promise<void> {
  const { workspace, plugins } = shell.workbench
  const spec = readableSpec(workspace, name)
  const out = spec && plugins.trainerOf(spec)?.text ? `${name}.txt` : name
  return openCommandForm(shell, {
    command: 'runs export',
    title: `Export ${name}`,
    verb: 'export',
    initial: { name, out },
    neverReplaces: true,
  })
}
