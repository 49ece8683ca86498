import { existsSync, lstatSync, readFileSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { OnActivity } from '../base/activity.ts'
import { codeOf, Failure, UserError } from '../base/errors.ts'
import { parseJson } from '../base/json.ts'
import { looksLikePath, resolvePath } from '../base/paths.ts'
import { CachedModel, cacheRoot, inside, isDataset } from './cache.ts'
import { lookUp, noSuchRepository, type RemoteFile, Unreachable, unreachable } from './client.ts'
import { download } from './download.ts'

const HUB_ID = /^(\w[\w.-]*\/)?\w[\w.-]*$/
const REPORT_EVERY_MS = 100
/** A model that has the second file has no need of the first. */
const OTHER_FORM: Record<string, string> = {
  'model.safetensors': 'model.safetensors.index.json',
  'model.safetensors.index.json': 'model.safetensors',
  'config.json': 'adapter_config.json',
  'tokenizer.json': 'vocab.txt',
}

/** A model's files, in a folder or on the Hugging Face hub. */
export interface Repository {
  name: string
  /** The commit, for a model from the hub. */
  revision?: string
  /** The local path of a file, which is downloaded if need be. */
  file(name: string): Promise<string>
  /** Nothing only if the model has no such file. Where that cannot be told, it throws. */
  optionalFile(name: string): Promise<string | undefined>
}

/** A revision that is in the cache is used as it is, without asking the hub for a newer one. */
export async function openRepository(
  idOrFolder: string,
  { revision = 'main', onActivity }: { revision?: string; onActivity?: OnActivity } = {},
): Promise<Repository> {
  if (isFolder(idOrFolder)) return openFolder(resolvePath(idOrFolder))
  if (looksLikePath(idOrFolder))
    throw new UserError(`There is no folder at ${resolvePath(idOrFolder)}. Check the model's path.`)
  if (!HUB_ID.test(idOrFolder))
    throw new UserError(`"${idOrFolder}" is not a model. Give a folder, or a Hugging Face id such as owner/name.`)

  const cache = new CachedModel(idOrFolder)
  const known = cache.commitOf(revision)
  const commit = known ?? (await latestCommit(idOrFolder, revision, onActivity))
  if (!known) await writing(() => cache.saveCommit(revision, commit))
  return new HubRepository(idOrFolder, commit, onActivity)
}

/** Asks the hub which commit a revision stands at. It writes nothing. */
export async function latestCommit(id: string, revision = 'main', onActivity?: OnActivity): Promise<string> {
  const { commit, file } = await lookUp(id, revision, 'config.json', onActivity)
  if (commit) return commit
  throw file ? unreachable(id, 'what answered is not a model hub') : noSuchRepository(id)
}

/** Whether a model's config and weights are all on this machine. */
export function isCached(idOrFolder: string): boolean {
  const folder = cachedFolder(idOrFolder)
  return !!folder && ['config.json', ...weightFiles(folder)].every((name) => existsSync(join(folder, name)))
}

/** Where those of a model's files are that this machine has. */
export function cachedFolder(idOrFolder: string): string | undefined {
  if (isFolder(idOrFolder)) return resolvePath(idOrFolder)
  const cache = new CachedModel(idOrFolder)
  const commit = HUB_ID.test(idOrFolder) ? cache.commitOf('main') : undefined
  return commit && cache.snapshot(commit)
}

function weightFiles(folder: string): string[] {
  try {
    const { weight_map: shards } = JSON.parse(readFileSync(join(folder, 'model.safetensors.index.json'), 'utf8'))
    return Object.values(shards).map((name) => inside(String(name)))
  } catch {
    return ['model.safetensors']
  }
}

function isFolder(path: string): boolean {
  return path !== '' && existsSync(resolvePath(path)) && statSync(resolvePath(path)).isDirectory()
}

function openFolder(folder: string): Repository {
  const optionalFile = async (name: string) => [join(folder, inside(name))].find(existsSync)
  return { name: folder, optionalFile, file: async (name) => (await optionalFile(name)) ?? missing(folder, name) }
}

export class HubRepository implements Repository {
  private readonly cache: CachedModel

  constructor(
    readonly name: string,
    readonly revision: string,
    private readonly onActivity?: OnActivity,
  ) {
    this.cache = new CachedModel(name)
  }

  async file(name: string): Promise<string> {
    return this.cached(name) ?? this.fetch(name, (await this.find(name)) ?? missing(this.name, name))
  }

  async optionalFile(name: string): Promise<string | undefined> {
    const path = this.cached(name)
    if (path) return path
    const remote = await this.find(name).catch((error) => {
      // A model that is already here has to work with no network, and with no token.
      if (this.canDoWithout(name)) return
      if (!(error instanceof Unreachable && isCached(this.name))) throw error
      const folder = this.cache.snapshot(this.revision)
      throw new Unreachable(
        `${error.message} The cache does not show whether it has ${name}; if it has none, use the folder ${folder}.`,
      )
    })
    return remote ? this.fetch(name, remote) : undefined
  }

  /** Python's tools leave no note of a file that they never asked for, but what they did download can settle it. */
  private canDoWithout(name: string): boolean {
    // A link whose blob is gone shows that there is such a file.
    if (lstatSync(this.cache.snapshot(this.revision, name), { throwIfNoEntry: false })) return false
    // No loader reads this file, so it came with a download of the whole repository.
    if (this.cached('.gitattributes') && isCached(this.name)) return true
    if (name !== 'chat_template.jinja') return name in OTHER_FORM && this.cached(OTHER_FORM[name]) !== undefined
    const config = this.cached('tokenizer_config.json')
    return config !== undefined && Boolean(Object(parseJson(readFileSync(config, 'utf8'))).chat_template)
  }

  private cached(name: string): string | undefined {
    return [this.cache.snapshot(this.revision, name)].find(existsSync)
  }

  private async find(name: string): Promise<RemoteFile | undefined> {
    if (this.cache.isKnownAbsent(this.revision, name)) return undefined
    const { file, commit } = await lookUp(this.name, this.revision, name, this.onActivity)
    if (file) return file
    // The note is for ever, and a bare 404 could be from a mirror that lacks the whole model.
    const has = async (other: string) => (await lookUp(this.name, this.revision, other)).file
    if (!commit && !(await has('config.json')) && !(await has('adapter_config.json')))
      throw unreachable(this.name, 'it does not have this revision')
    this.cache.markAbsent(this.revision, name)
  }

  private async fetch(name: string, remote: RemoteFile): Promise<string> {
    const blob = this.cache.blob(remote.etag)
    await fetchFile(remote, { label: `${this.name}/${name}`, blob, onActivity: this.onActivity })
    await writing(() => this.cache.link(this.revision, name, remote.etag))
    return this.cache.snapshot(this.revision, name)
  }
}

/** Downloads a file into `blob`, unless it is there already, and shows how far it is. */
export async function fetchFile(
  remote: RemoteFile,
  { label, blob, onActivity }: { label: string; blob: string; onActivity?: OnActivity },
): Promise<void> {
  const total = remote.size ?? 0
  let reportedAt = 0
  const report = (text: string, done: number) => onActivity?.({ text, done, total, unit: 'bytes' })
  const onBytes = (done: number) => {
    if (done >= total || Date.now() - reportedAt < REPORT_EVERY_MS) return
    reportedAt = Date.now()
    report(`Downloading ${label}`, done)
  }
  try {
    await writing(() => download({ ...remote, label, blob, onBytes, onActivity }), blob)
  } finally {
    // Only a full bar is taken off the screen, so a failure has to end with one too.
    if (reportedAt) report(`${existsSync(blob) ? 'Downloading' : 'Could not download'} ${label}`, total)
  }
}

function missing(model: string, name: string): never {
  if (isDataset(model)) throw unreachable(model, `it lists ${name} and does not have it`)
  throw new UserError(
    `${model} has no ${name}. Choose a checkpoint in the transformers format, with safetensors weights.`,
  )
}

async function writing(write: () => void | Promise<void>, path = cacheRoot()): Promise<void> {
  try {
    await write()
  } catch (error) {
    if (!codeOf(error)) throw error
    const [folder, setting] = path.startsWith(cacheRoot())
      ? [cacheRoot(), 'HF_HOME']
      : [dirname(path), 'XDG_CACHE_HOME']
    throw new Failure(`Cannot write to ${folder} (${codeOf(error)}). Make room, or set ${setting} to another folder.`)
  }
}
