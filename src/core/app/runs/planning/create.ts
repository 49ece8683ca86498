import { constants, cpSync, existsSync, mkdirSync, renameSync, rmSync } from 'node:fs'
import { basename } from 'node:path'
import { UserError } from '../../../base/errors.ts'
import { syncName, writing } from '../../../base/files.ts'
import { appendLines } from '../../../base/json-lines.ts'
import { parseOptions, type Settings } from '../../../base/options.ts'
import { AUTO } from '../../../compute/best.ts'
import type { Row, Trainer } from '../../../contracts/index.ts'
import { packAll } from '../../../store/prompts.ts'
import { asideFolder, RunFolder } from '../../../store/runs/folder.ts'
import type { RunSpec } from '../../../store/runs/spec.ts'
import type { Workspace } from '../../../store/workspace.ts'
import { inputsOf } from '../../names/inputs.ts'
import { pinModel, precisionOf } from '../../names/policies.ts'
import type { Resolver } from '../../names/resolver.ts'
import { makeJob, scoringSetupOf } from '../job/job.ts'
import { copyOf, handOver } from '../job/rows.ts'
import { writeTrainedOn } from '../job/trained-on.ts'
import { recordUse, sourcesOf } from '../logs/lineage-log.ts'
import { checkTemplate } from './check-template.ts'
import type { Plan } from './plan.ts'

/** What is read of a checkpoint or of a PEFT adapter. Their folders may also hold an optimiser's state, and more. */
const ADAPTER_FILE = /^(checkpoint\.json|weights\.safetensors|adapter_config\.json|adapter_model\.safetensors)$/

/** The part of planning that may need the network: the model's revision, what other names stand for, and the defaults. */
export async function pinned(resolver: Resolver, { spec, rows }: Plan): Promise<RunSpec> {
  const trainer = resolver.plugins.trainer(spec.trainer, spec.numeric, spec.backend)
  const fixed = { ...spec, model: spec.model && (await pinModel(resolver, spec.model, trainer)) }
  const { automatic = [] } = spec
  const suited =
    automatic.length > 0 && (await trainer.defaultsFor?.(makeJob(resolver, trainer, fixed, rows, { note() {} })))
  const chosen = Object.entries(suited || {}).filter(([name]) => automatic.includes(name))
  const options = parseOptions(trainer.name, trainer.options, {
    ...spec.options,
    ...Object.fromEntries(chosen),
  }) as Settings
  await checkTemplate(resolver, trainer, { ...fixed, options }, rows)
  const model = fixed.model && { ...fixed.model, precision: await trainedPrecision(trainer, { ...fixed, options }) }
  return { ...fixed, model, options, inputs: inputsOf(resolver, fixed, scoringSetupOf(resolver, spec)) }
}

/** Only for a language model that Reins itself trains, once the engine is known. */
async function trainedPrecision(trainer: Trainer, { model, engine, options, precision }: RunSpec) {
  if (trainer.backend && precision === 'int8')
    throw new UserError(`The ${trainer.backend.name} backend has no int8. Use --precision bf16, or nf4 for 4 bits.`)
  if (!model || trainer.backend || trainer.anyModel || trainer.loop?.encoder || engine === AUTO) return undefined
  if (options.allWeights && ![undefined, 'auto', 'fp32'].includes(precision))
    throw new UserError(`allWeights leaves no weight frozen, so it trains in fp32. Leave out --precision ${precision}.`)
  return precisionOf(model, { engine, asked: options.allWeights ? 'fp32' : undefined })
}

/** Writes the run's folder, and starts nothing. */
export function makeRun(workspace: Workspace, { spec, parts = [], replay, inherited = [] }: Plan): RunFolder {
  const { model } = spec
  const [folder, draft] = [new RunFolder(workspace, spec.name), asideFolder(workspace)]
  workspace.ensure()
  try {
    writing(folder.root, () => {
      mkdirSync(draft.root)
      // The run that it starts from may drop that checkpoint, or be deleted.
      if (model?.adapterPath)
        cpSync(model.adapterPath, draft.start, {
          recursive: true,
          mode: constants.COPYFILE_FICLONE,
          dereference: true,
          filter: (file) => file === model.adapterPath || ADAPTER_FILE.test(basename(file)),
        })
    })
    const keep = (file: string, rows: Row[]) => appendLines(file, packAll(rows), { sync: true })
    const kept = parts.map(({ rows, isKept }) => (isKept && Array.isArray(rows) ? rows : undefined))
    for (const [at, rows] of kept.entries()) if (rows) keep(copyOf(draft, at), rows)
    if (replay?.imitated) keep(draft.imitated, replay.imitated)
    if (replay && spec.replay) keep(draft.replayed, replay.replayed)
    handOver(draft, spec, workspace, parts)
    writeTrainedOn(draft, inherited)
    const given = [...kept, replay?.replayed].flatMap((rows = []) => sourcesOf(rows))
    if (given.length > 0) recordUse(draft, { use: 'given', step: 0, ids: given })
    draft.writeSpec(spec, folder.root)
    if (existsSync(folder.root)) throw new UserError(`Another run has just been named ${spec.name}. Try again.`)
    writing(folder.root, () => {
      renameSync(draft.root, folder.root)
      syncName(folder.root)
    })
  } finally {
    rmSync(draft.root, { recursive: true, force: true })
  }
  return folder
}
