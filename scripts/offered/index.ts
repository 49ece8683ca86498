import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { ENGINES } from '../../src/core/compute/setup/catalog.ts'
import { configSchema } from '../../src/core/config/load.ts'
import { endpointSchema } from '../../src/core/models/endpoint/config.ts'
import { packagePath } from '../../src/core/package.ts'
import { listRecipes } from '../../src/core/recipes/catalog.ts'
import { Registry } from '../../src/core/registry/registry.ts'
import type { Workbench } from '../../src/core/workbench.ts'
import { builtIns } from '../../src/plugins/built-in.ts'
import { defineProgram } from '../../src/ui/cli/program.ts'
import { offeredCommands } from './commands.ts'
import { offeredByPlugin, offeredKeys, offeredRecipes } from './options.ts'
import { offeredTypes } from './types.ts'

/** All that a user's plugin, config or script can rely on today. */
export async function offered(): Promise<string[]> {
  const plugins = await Promise.all(Object.values(builtIns).map(async (load) => (await load()).default))
  return [
    ...offeredTypes(packagePath('src', 'index.ts')),
    ...offeredCommands(defineProgram(builtIns).program),
    ...offeredKeys('config', configSchema),
    ...offeredKeys('config.models.*', endpointSchema),
    ...Object.keys(builtIns).map((name) => `plugin ${name}`),
    ...plugins.flatMap(offeredByPlugin),
    ...offeredRecipes(listRecipes({ plugins: new Registry([]), config: {} } as Workbench)),
    ...Object.keys(ENGINES).map((name) => `engine ${name}`),
    ...offeredVariables(),
  ]
}

/** Those that the source reads and the manual tells of. */
function offeredVariables(): string[] {
  const documented = variablesIn('docs', /\.md$/)
  return variablesIn('src', /\.tsx?$/).flatMap((name) => (documented.includes(name) ? `variable ${name}` : []))
}

function variablesIn(folder: string, kind: RegExp): string[] {
  return readdirSync(packagePath(folder), { recursive: true, encoding: 'utf8' })
    .filter((file) => kind.test(file))
    .flatMap((file) => readFileSync(join(packagePath(folder), file), 'utf8').match(/\bREINS_[A-Z_]+/g) ?? [])
}
