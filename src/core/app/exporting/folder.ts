/** Writes a run's checkpoint in the formats that transformers and PEFT load, its prompt as text, or its small policy. */

import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import type { Weights } from '../../base/arrays.ts'
import { UserError } from '../../base/errors.ts'
import { writeWhole, writing } from '../../base/files.ts'
import { machineBytes } from '../../base/processes.ts'
import type { ModelSource } from '../../contracts/index.ts'
import { lazySafetensors, writeSafetensors } from '../../formats/safetensors.ts'
import { Unreachable } from '../../hub/client.ts'
import { LM_HEAD } from '../../models/architectures/architecture.ts'
import { routeOf } from '../../models/backend.ts'
import { type Adapter, isLoraWeight, merged, SCORE_HEAD } from '../../models/weights/adapter.ts'
import { type AdapterInfo, adapterOf } from '../../models/weights/load.ts'
import { inspectConfig, inspectNetwork, loadNetwork } from '../../models/weights/network.ts'
import { namesToExport, writeAdapter } from '../../models/weights/peft.ts'
import { chatBytes } from '../../models/weights/precision.ts'
import { readCheckpoint } from '../../store/runs/checkpoints.ts'
import { writeExported } from '../../store/runs/exported.ts'
import { findResult, openRun } from '../../store/runs/folder.ts'
import { sessionDataOption } from '../names/environment.ts'
import { refuseChangedBase } from '../names/inputs.ts'
import type { Resolver } from '../names/resolver.ts'
import { trainedSettings } from '../playing/inherit.ts'
import { CARD, cardOf } from './card.ts'

export interface Exported {
  run: string
  step: number
  out: string
  format: 'adapter' | 'merged'
  kind: AdapterInfo['kind']
  base: string
  files: string[]
}

const WITHOUT_SCORER = ['lfm2']
const TOKENIZER_FILES = ['tokenizer.json', 'tokenizer_config.json', 'special_tokens_map.json', 'chat_template.jinja']

/** Writes the prompt that a run has learned, if it has one. `out` is a file if it ends in .txt or .md. */
export function exportPrompt(
  { plugins, workspace }: Resolver,
  reference: string,
  request: { out: string; merged?: boolean },
): { run: string; step: number; out: string; format: 'text'; file: string; prompt: string } | undefined {
  const saved = findResult(workspace, reference)
  const prompt = saved && plugins.trainerOf(saved.spec)?.text?.(readCheckpoint(saved.folder))
  if (!saved || prompt === undefined) return undefined
  const { name: run } = saved.spec
  if (request.merged) throw new UserError(`${run} learned a prompt, and no weights to merge. Leave out --merged.`)
  const out = resolve(request.out)
  const file = /\.(txt|md)$/i.test(out) && !existsSync(out) ? out : join(out, 'prompt.txt')
  refuseTaken(out)
  writing(file, () => mkdirSync(dirname(file), { recursive: true }))
  writeWhole(file, `${prompt}\n`)
  if (file !== out) writeWhole(join(out, CARD), cardOf({ plugins, workspace }, saved, { format: 'text' }))
  return { run, step: saved.step, out, format: 'text', file, prompt }
}

/** Writes the policy of a numeric role, if the run has learned one, with the options of its environment but for its data. */
export async function exportPolicy(
  { plugins, workspace }: Resolver,
  reference: string,
  request: { out: string; merged?: boolean },
): Promise<{ run: string; step: number; out: string; format: 'policy'; files: string[] } | undefined> {
  const saved = findResult(workspace, reference)
  if (!saved?.spec.numeric || !saved.spec.environment) return undefined
  const { name: run, trainer, environment } = saved.spec
  if (request.merged) throw new UserError(`${run} learned a small policy, with no model to merge. Leave out --merged.`)
  const trainedIn = plugins.environment(environment)
  const { [`${environment}.${sessionDataOption(trainedIn)?.name}`]: _, ...settings } =
    trainedSettings(workspace, trainedIn, reference) ?? {}
  const { weights, info } = readCheckpoint(saved.folder)
  const out = resolve(request.out)
  const card = cardOf({ plugins, workspace }, saved, { format: 'policy' })
  await fill(out, card, () => writeExported(out, { trainer, environment, settings, info }, weights))
  return { run, step: saved.step, out, format: 'policy', files: readdirSync(out) }
}

/** `reference` is a run's name, perhaps with `@best`, `@last` or `@STEP`. */
export async function exportRun(
  resolver: Resolver,
  reference: string,
  request: { out: string; merged?: boolean },
): Promise<Exported> {
  const { name: run } = openRun(resolver.workspace, reference.split('@')[0])
  const saved = findResult(resolver.workspace, reference)
  const info = saved?.info as AdapterInfo | undefined
  if (!saved || (info?.kind !== 'language-model' && info?.kind !== 'reward-model'))
    throw new UserError(`The run ${run} did not train a Hugging Face model, so it has nothing to export.`)
  refuseChangedBase(saved.spec)
  const out = resolve(request.out)
  refuseTaken(out)

  const adapter = adapterOf(readCheckpoint(saved.folder, false, lazySafetensors))
  const head: Weights = info.kind === 'reward-model' ? { [SCORE_HEAD]: adapter.weights[SCORE_HEAD] } : {}
  const source = { name: run, base: info.base, revision: info.revision ?? undefined, adapterPath: saved.folder }
  if (info.kind === 'reward-model' && !saved.spec.backend) {
    const { config } = await inspectNetwork(source, resolver.onActivity)
    if (WITHOUT_SCORER.includes(String(config.model_type)))
      throw new UserError(
        `transformers has no reward model of the family ${config.model_type}, so nothing could load the export. Use it in Reins with --reward ${run}, or train it on another --model.`,
      )
  }
  const write = await (request.merged ? mergedWriter : adapterWriter)({ resolver, run, source, adapter, head })

  const format = request.merged ? 'merged' : 'adapter'
  await fill(out, cardOf(resolver, saved, { format, model: source }), write)
  return { run, step: saved.step, out, format, kind: info.kind, base: info.base, files: readdirSync(out) }
}

/** It is left empty if the writing fails. */
async function fill(out: string, card: string, write: Writer): Promise<void> {
  refuseTaken(out)
  writing(out, () => mkdirSync(out, { recursive: true }))
  try {
    await writing(out, () => write(out))
    writeWhole(join(out, CARD), card)
  } catch (error) {
    for (const file of readdirSync(out)) rmSync(join(out, file))
    throw error
  }
}

function refuseTaken(out: string): void {
  if (existsSync(out) && (!statSync(out).isDirectory() || readdirSync(out).length > 0))
    throw new UserError(`${out} is already in use. Give --out a new or empty folder.`)
}

interface Trained {
  resolver: Resolver
  run: string
  source: ModelSource
  adapter: Adapter
  /** A reward model's; otherwise empty. */
  head: Weights
}

/** Everything is fetched and checked first, so that only the disk can make the writing fail. */
type Writer = (folder: string) => void | Promise<void>

async function adapterWriter({ resolver, run, source, adapter, head }: Trained): Promise<Writer> {
  const { lora } = adapter
  const learned = Object.entries(adapter.weights).filter(([name]) => !head[name] && !name.startsWith('value_head.'))
  if (!lora || !learned.every(([name]) => isLoraWeight(name)))
    throw new UserError(`${run} changed the model's own weights, which an adapter cannot hold. Add --merged.`)
  // A backend can train families that Reins cannot run.
  const { architecture } = await inspectNetwork(source, resolver.onActivity).catch((error) => {
    if (!openRun(resolver.workspace, run).spec().backend) throw error
    return { architecture: undefined }
  })
  const { config } = await inspectConfig(source)
  const named = learned.flatMap(([name, array]) => namesToExport(name, config).map((each) => [each, array]))
  return (folder) => writeAdapter(folder, { ...source, architecture }, { ...Object.fromEntries(named), ...head }, lora)
}

/** The model's weights with the adapter merged in, or the function by which a backend writes them. */
async function mergedWeights({ resolver: { onActivity }, run, source, adapter, head }: Trained) {
  const route = await routeOf({ ...source, precision: 'fp32' }, onActivity)
  if (route && SCORE_HEAD in head)
    throw new UserError(`${run} is a reward model of a family that Reins cannot merge. Leave out --merged.`)
  if (route) return (folder: string) => route.host.merge(source, folder, onActivity)
  const { parameters } = (await inspectNetwork(source, onActivity)).architecture
  if (chatBytes(parameters, 'fp32') > machineBytes())
    throw new UserError(`Merging ${source.base} takes more memory than this machine has. Leave out --merged.`)
  return { ...merged(await loadNetwork({ ...source, precision: 'fp32' }, onActivity), adapter), ...head }
}

async function mergedWriter(trained: Trained): Promise<Writer> {
  const { resolver, source, head } = trained
  const { repository, config } = await inspectConfig(source, resolver.onActivity)
  const weights = await mergedWeights(trained)
  const scores = SCORE_HEAD in head
  if (scores && typeof weights === 'object') delete weights[LM_HEAD]

  const copies = new Map<string, string>()
  for (const name of scores ? TOKENIZER_FILES : [...TOKENIZER_FILES, 'generation_config.json']) {
    const file = await repository.optionalFile(name).catch((error) => {
      // Reins never reads this one, so a model that has been trained offline may not have it yet.
      if (!(error instanceof Unreachable && name === 'special_tokens_map.json')) throw error
      resolver.onActivity({ text: `The hub cannot be reached, so the export lacks any ${name} that it has.` })
    })
    if (file) copies.set(name, file)
  }
  // A config that ties a head of its own would make transformers 4 and vLLM drop it.
  const untied = LM_HEAD in weights && { tie_word_embeddings: false }
  // Rounding to the base's 16 bits would lose most of a small update. transformers 4 reads the second name.
  const written = { ...config, ...untied, dtype: 'float32', torch_dtype: 'float32', ...(scores && asScorer(config)) }

  return async (folder) => {
    if (typeof weights === 'function') await weights(folder)
    else
      writing(folder, () => {
        writeSafetensors(join(folder, 'model.safetensors'), weights)
        writeFileSync(join(folder, 'config.json'), `${JSON.stringify(written, null, 2)}\n`)
      })
    writing(folder, () => {
      for (const [name, file] of copies) writeFileSync(join(folder, name), readFileSync(file))
    })
  }
}

function asScorer({ architectures }: Record<string, unknown>): object {
  const family = String(architectures)
    .replace(/(ForCausalLM|LMHeadModel)$/, '')
    .replace(/^Gemma3$/, 'Gemma3Text')
  return {
    architectures: [`${family}ForSequenceClassification`],
    id2label: { 0: 'LABEL_0' },
    label2id: { LABEL_0: 0 },
    // The score is read at the stop token, which transformers would skip where it doubles as padding.
    pad_token_id: null,
  }
}
