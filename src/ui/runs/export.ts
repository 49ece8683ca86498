import { readableSpec } from '../../core/store/runs/folder.ts'
import { openCommandForm } from '../jobs/form.ts'
import { JobsPage } from '../jobs/state.ts'
import type { Shell } from '../shell/shell.ts'

/** The jobs' page has its address and key, and stops it. */
export function openServe(shell: Shell, model: string): Promise<void> {
  return openCommandForm(shell, {
    command: 'serve',
    title: `Serve ${model}`,
    verb: 'serve',
    initial: { model },
    onStarted: () => shell.pages.push(new JobsPage(shell)),
  })
}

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
