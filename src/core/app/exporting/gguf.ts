/** Writes a run's model as a GGUF file, with a Modelfile and a model card beside it. */
import { lstatSync, rmSync } from 'node:fs'
import { basename, resolve } from 'node:path'
import { UserError } from '../../base/errors.ts'
import { writeInPieces } from '../../base/files.ts'
import type { ModelSource } from '../../contracts/index.ts'
import { asGguf, type Quantization } from '../../models/gguf/convert.ts'
import type { AdapterInfo } from '../../models/weights/load.ts'
import { readCheckpoint } from '../../store/runs/checkpoints.ts'
import { findResult, openRun, type RunResult } from '../../store/runs/folder.ts'
import { refuseChangedBase } from '../names/inputs.ts'
import { isLanguageModel } from '../names/policies.ts'
import type { Resolver } from '../names/resolver.ts'
import { trainedSettings } from '../playing/inherit.ts'
import { cardOf } from './card.ts'
import { fitsModelfile, modelfileOf } from './modelfile.ts'

export interface ExportedGguf {
  run: string
  step: number
  out: string
  format: 'gguf'
  quantize: Quantization
  base: string
  modelfile: string
  card: string
  notes: string[]
}

export const GGUF = /\.gguf$/i

/** `out` ends in .gguf. */
export async function exportGguf(
  resolver: Resolver,
  reference: string,
  { quantize = 'f16', ...request }: { out: string; quantize?: Quantization },
): Promise<ExportedGguf> {
  const { name: run } = openRun(resolver.workspace, reference.split('@')[0])
  const saved = findResult(resolver.workspace, reference) as RunResult
  const { source, system } = chatModelOf(resolver, reference, saved)
  refuseChangedBase(saved.spec)
  const out = resolve(request.out)
  const [modelfile, card] = ['.Modelfile', '.md'].map((end) => out.replace(GGUF, end))
  for (const file of [out, modelfile, card]) refuseExisting(file)

  const { pieces, stops } = await asGguf(source, quantize, resolver.onActivity)
  writeAllOrNone([
    [out, pieces],
    [modelfile, [modelfileOf(basename(out), stops, system)]],
    [card, [cardOf(resolver, saved, { format: 'gguf', quantize, model: source })]],
  ])
  const notes = fitsModelfile(system ?? '')
    ? []
    : [`A Modelfile cannot hold a line that ends in """, so its system prompt has ''' in their place.`]
  return { run, step: saved.step, out, format: 'gguf', quantize, base: source.base, modelfile, card, notes }
}

/** The weights that answer for the run, and the system prompt that it chats with. */
function chatModelOf(
  resolver: Resolver,
  reference: string,
  saved: RunResult,
): { source: ModelSource; system?: string } {
  const { config, plugins, workspace } = resolver
  const { name: run } = saved.spec
  if (isLanguageModel(saved)) {
    const chat = plugins.environments.find(({ openEnded }) => openEnded)
    const system = chat && trainedSettings(workspace, chat, reference)?.[`${chat.name}.system`]
    const { base, revision } = saved.info as AdapterInfo
    const options = { ...saved.spec.model?.options, ...config.modelOptions?.[reference] }
    const source = { name: run, base, revision: revision ?? undefined, adapterPath: saved.folder, options }
    return { source, system: typeof system === 'string' ? system : undefined }
  }
  if ((saved.info as AdapterInfo | null)?.kind === 'reward-model')
    throw new UserError(`${run} is a reward model, which llama.cpp cannot score with. Give --out a folder.`)
  const system = plugins.trainerOf(saved.spec)?.text?.(readCheckpoint(saved.folder))
  if (system === undefined)
    throw new UserError(`${run} did not train a language model, so it has no GGUF. Give --out a folder.`)
  const source = openRun(workspace, run).startingModel()
  if (!source || source.endpoint)
    throw new UserError(
      `${run} learned a prompt for an endpoint, whose weights are out of reach. Give --out a .txt file.`,
    )
  return { source, system }
}

function refuseExisting(file: string): void {
  if (lstatSync(file, { throwIfNoEntry: false }))
    throw new UserError(`${file} is already in use. Give --out another name.`)
}

function writeAllOrNone(files: [string, Iterable<string | Uint8Array>][]): void {
  // A large model takes minutes, in which the name may have been taken.
  function* whileFree(file: string, pieces: Iterable<string | Uint8Array>) {
    yield* pieces
    refuseExisting(file)
  }
  const written: string[] = []
  try {
    for (const [file, pieces] of files) {
      writeInPieces(file, whileFree(file, pieces))
      written.push(file)
    }
  } catch (error) {
    for (const file of written) rmSync(file)
    throw error
  }
}
