import { readFileSync, statSync } from 'node:fs'
import type { OnActivity } from '../../base/activity.ts'
import { bytesOf, type Weights } from '../../base/arrays.ts'
import { messageOf, UserError } from '../../base/errors.ts'
import { faultInJson, isTooDeep, parseJson } from '../../base/json.ts'
import { inMegabytes, LIMITS } from '../../base/limits.ts'
import { engineInUse } from '../../compute/engines.ts'
import type { ModelSource } from '../../contracts/index.ts'
import type { Precision } from '../../contracts/models.ts'
import { readSafetensors } from '../../formats/safetensors.ts'
import { digestsOf } from '../../hub/digests.ts'
import { openRepository, type Repository } from '../../hub/repository.ts'
import { type Architecture, LM_HEAD } from '../architectures/architecture.ts'
import { architectureOf, bodyOf } from '../architectures/index.ts'
import { Tokenizer } from '../text/tokenizer.ts'
import { loadCompact } from './compact.ts'
import { fittingPrecision } from './precision.ts'

/** A Hugging Face checkpoint in memory. */
export interface Network {
  /** Its hub id or folder. */
  name: string
  revision?: string
  architecture: Architecture
  precision: Precision
  /** Unless it is fp32, a matrix has only its shape here, and its compact parts beside it. */
  weights: Weights
  tokenizer: Tokenizer
}

type Base = Pick<ModelSource, 'base' | 'revision' | 'options' | 'precision'>
type JsonObject = Record<string, unknown>
type Inspected<Built> = { repository: Repository; config: JsonObject; architecture: Built }

/** Checks that a model exists and that `build` accepts its config. */
export function inspectWith<Built>(build: (model: string, config: JsonObject) => Built) {
  return async ({ base, revision }: Base, onActivity?: OnActivity): Promise<Inspected<Built>> => {
    const repository = await openRepository(base, { revision, onActivity })
    const config = readJsonObject(await repository.file('config.json'))
    return { repository, config, architecture: build(base, config) }
  }
}

/** For a model of any family. */
export const inspectConfig = inspectWith(() => {})

/** For a model that has to write. */
export const inspectNetwork = inspectWith(architectureOf)

/** For a model that only has to read, which an encoder can. */
export const inspectBody = inspectWith(bodyOf)

const loaded = new Map<string, Promise<Network>>()

/** Downloads what is missing and reads the checkpoint, once in a process however many adapters use it. */
export async function loadNetwork(source: Base, onActivity?: OnActivity): Promise<Network> {
  const { repository, config, architecture } = await inspectNetwork(source, onActivity)
  const { base: name } = source
  // What a run has settled on was weighed against the memory then.
  const choice = { engine: await engineInUse(), asked: source.precision, memory: source.precision && Infinity }
  const precision = fittingPrecision(name, architecture.parameters, choice)
  const identity = `${name}@${repository.revision ?? JSON.stringify(digestsOf(repository.name))}`
  const key = `${identity} ${precision}`

  async function read(): Promise<Network> {
    const tokenizer = await loadTokenizer(repository, config)
    const network = { name, revision: repository.revision, architecture, precision, tokenizer }
    if (precision === 'fp32') return { ...network, weights: await loadWeights(repository, architecture) }
    onActivity?.({ text: `${name} computes in ${precision}.`, isNote: true })
    const files = await weightFiles(repository)
    return { ...network, weights: await loadCompact({ name, identity, files, architecture, precision }, onActivity) }
  }

  const network = loaded.get(key) ?? read()
  loaded.set(key, network)
  network.catch(() => loaded.delete(key))
  const { options } = source
  if (!options) return network
  // It shares the weights. It is kept because graphs are compiled once for each network.
  const shared = await network
  const ownKey = key + JSON.stringify(options)
  const own = loaded.get(ownKey) ?? Promise.resolve({ ...shared, tokenizer: shared.tokenizer.with(options) })
  loaded.set(ownKey, own)
  return own
}

export async function loadWeights(
  repository: Repository,
  { rename = (name) => name, outputTable }: Partial<Architecture>,
  read = readSafetensors,
): Promise<Weights> {
  const weights: Weights = {}
  const wanted = (stored: string) => rename(stored) !== undefined && (stored !== LM_HEAD || outputTable !== undefined)
  for (const file of await weightFiles(repository)) {
    for (const [stored, array] of Object.entries(read(file, wanted))) weights[rename(stored) as string] = array
  }
  if (outputTable && outputTable !== LM_HEAD) tie(weights, outputTable)
  return weights
}

/** As in transformers: either of the two stands for both, but a stored head that differs is kept, whatever the config says. */
function tie(weights: Weights, embeddings: string): void {
  const head = weights[LM_HEAD]
  if (!head) return
  weights[embeddings] ??= head
  if (Buffer.compare(bytesOf(head.data), bytesOf(weights[embeddings].data)) === 0) delete weights[LM_HEAD]
}

/** They are downloaded if need be. */
export async function weightFiles(repository: Repository): Promise<string[]> {
  const whole = await repository.optionalFile('model.safetensors')
  if (whole) return [whole]
  const index = await repository.optionalFile('model.safetensors.index.json')
  // `file` explains why it is missing: the model has none, or the hub cannot be reached.
  if (!index) return [await repository.file('model.safetensors')]
  const files: string[] = []
  for (const shard of new Set(Object.values(readJsonObject(index).weight_map ?? {})))
    files.push(await repository.file(String(shard)))
  return files
}

export async function loadTokenizer(repository: Repository, config: JsonObject): Promise<Tokenizer> {
  const stops = [config.eos_token_id, (await optionalJson(repository, 'generation_config.json')).eos_token_id].flat()
  const definition = readJsonObject(await repository.file('tokenizer.json'))
  const stopIds = stops.filter((id) => typeof id === 'number')
  return new Tokenizer(definition, await loadTokenizerConfig(repository), stopIds, repository.name)
}

/** With the chat template, wherever the model keeps it. */
export async function loadTokenizerConfig(repository: Repository): Promise<JsonObject> {
  const templateFile = await repository.optionalFile('chat_template.jinja')
  const settings = await optionalJson(repository, 'tokenizer_config.json')
  return templateFile ? { ...settings, chat_template: readModelFile(templateFile, String) } : settings
}

/** An empty object if the model has no such file. */
export async function optionalJson(repository: Repository, name: string): Promise<JsonObject> {
  const file = await repository.optionalFile(name)
  return file ? readJsonObject(file) : {}
}

export function readJsonObject(file: string): JsonObject {
  return readModelFile(file, (text) => {
    const value = parseJson(text)
    if (typeof value === 'object') return { ...value }
    if (isTooDeep(text)) throw new Error(`it is nested more than ${LIMITS.jsonDepth} deep`)
    throw new Error(faultInJson(text) ?? 'it is not a JSON object')
  })
}

export function readModelFile<T>(file: string, parse: (text: string) => T): T {
  try {
    const stats = statSync(file)
    if (!stats.isFile()) throw new Error('it is not a file')
    if (stats.size > LIMITS.modelFileBytes) throw new Error(`it is over ${inMegabytes(LIMITS.modelFileBytes)}`)
    // An editor on Windows may have put a byte order mark first.
    return parse(readFileSync(file, 'utf8').replace(/^\uFEFF/, ''))
  } catch (error) {
    throw new UserError(`${file} cannot be read (${messageOf(error)}). Mend it, or delete it and get it again.`)
  }
}
