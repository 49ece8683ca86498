/** Every command's outputs are checked against all else that its command line and the config name. */

import { statSync } from 'node:fs'
import { extname, resolve } from 'node:path'
import type { Command } from 'commander'
import { importedFiles } from '../../core/app/config/import-module.ts'
import type { Project } from '../../core/app/names/resolver.ts'
import { withoutOutputs } from '../../core/app/playing/episode-files.ts'
import { stemsIn } from '../../core/base/files.ts'
import { describeOptions, type Settings } from '../../core/base/options.ts'
import { FEEDBACK, partsOf } from '../../core/data/names.ts'
import { storedNames } from '../../core/data/stored.ts'
import { cacheRoot } from '../../core/hub/cache.ts'
import { pathsAmong, refuseOverwriting, refuseUnwritable, refuseWorkspace } from '../../core/store/outputs.ts'
import { listRuns, readableSpec } from '../../core/store/runs/folder.ts'

/** A flag that names something to write has one of these names, and `<dir>` if that is a folder. */
export const OUTPUT_FLAGS = ['out', 'html']
/** Their values are never paths, whatever folders happen to be called the same. */
const NAMING_FLAGS = ['name', 'role', 'env']

export function checkOutputs(project: Project, command: Command, settings: Settings): void {
  const outputs: { path: string; isFolder: boolean }[] = []
  const given: string[] = command.processedArgs.flat()
  for (const option of command.options) {
    const values: string[] = [command.getOptionValue(option.attributeName()) ?? []].flat()
    if (OUTPUT_FLAGS.includes(option.name()))
      outputs.push(...values.map((path) => ({ path, isFolder: option.flags.includes('<dir>') })))
    else if (!option.argChoices && !NAMING_FLAGS.includes(option.name())) given.push(...values)
  }
  if (outputs.length === 0) return
  const words = given.filter((each) => typeof each === 'string')
  for (const { path, isFolder } of outputs) {
    refuseWorkspace(path, project.workspace.root)
    refuseUnwritable(path, isFolder)
  }
  refuseOverwriting(
    outputs.map(({ path }) => path),
    inputsOf(project, words, settings),
  )
}

function inputsOf({ config, plugins, workspace }: Project, words: string[], settings: Settings): string[] {
  const owners = [...plugins.environments, ...plugins.rewards]
  const names = new Set([
    FEEDBACK,
    ...storedNames(workspace),
    ...stemsIn(workspace.path('traces'), '.jsonl'),
    ...listRuns(workspace),
    ...Object.keys(config.models),
    ...owners.map(({ name }) => name),
    ...plugins.environments.flatMap(({ baselines = {} }) => Object.keys(baselines)),
  ])
  const isFile = (path: string) => statSync(path).isFile()
  // The run dpo may be exported to the folder dpo.
  const isName = (path: string) => names.has(path) && !(extname(path) && isFile(path))
  const runs = [...words, ...Object.values(settings), config.defaultModel].flatMap((word) => {
    const name = String(word).split(/[@:]/)[0]
    return (names.has(name) && readableSpec(workspace, name)) || []
  })
  const defaults = owners.flatMap(({ options }) => describeOptions(options).map((field) => field.default))
  const models = [config.defaultModel, ...Object.values(config.models).filter((model) => typeof model === 'string')]
  return [
    ...[
      ...words.filter((word) => /^[./]+$/.test(word)),
      ...pathsAmong([
        words,
        ...[settings, ...Object.values(config.options)].map((own) => withoutOutputs(plugins.environments, own)),
      ]),
    ].filter((path) => !isName(path)),
    ...pathsAmong([defaults, runs.map((run) => run.settings)]).filter(isFile),
    ...pathsAmong([config.file, models, runs.map(({ model }) => model?.base), cacheRoot()]).filter(
      (path) => !isName(path),
    ),
    ...runs.flatMap(({ cwd, data }) =>
      partsOf(data).flatMap((name) => (names.has(name) ? [] : pathsAmong(resolve(cwd, name)))),
    ),
    ...importedFiles(),
  ]
}
