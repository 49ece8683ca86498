/** Chooses chunks for one question, with nothing stored. */
import { existsSync } from 'node:fs'
import { UserError } from '../../base/errors.ts'
import type { Settings } from '../../base/options.ts'
import { resolvePath } from '../../base/paths.ts'
import type { Document } from '../../contracts/index.ts'
import { storedNames } from '../../data/stored.ts'
import { playEpisode, warningsOf } from '../../episodes/play.ts'
import { findExported } from '../../store/runs/exported.ts'
import { findResult } from '../../store/runs/folder.ts'
import { makeCast } from '../names/cast.ts'
import { configureEnvironment, DEFAULT_DECODING, defaultRole } from '../names/environment.ts'
import type { Workbench } from '../workbench.ts'
import { withTrainedSettings } from './inherit.ts'

export interface SelectedChunk {
  /** From the folder, and `null` for a passage of the caller's. */
  file: string | null
  /** From 1. A PDF has a `page` instead, and a Word file has neither. */
  line: number | null
  page?: number
  /** Which of the caller's passages it is from. */
  index?: number
  title: string
  text: string
}

export interface SelectRequest {
  policy: string
  question: string
  /** A folder, a file or a dataset, or the documents themselves. */
  documents: string | Document[]
  settings?: Settings
}

/** Best first. `warnings` name the files that could not be read. */
export async function selectChunks(
  workbench: Workbench,
  { policy, question, documents, settings }: SelectRequest,
): Promise<{ chunks: SelectedChunk[]; warnings: string[] }> {
  if (!question.trim()) throw new UserError('The question is empty. Ask something.')
  if (documents === '') throw new UserError('Name the folder of documents.')
  const { workspace, plugins } = workbench
  if (
    typeof documents === 'string' &&
    !existsSync(resolvePath(documents)) &&
    !storedNames(workspace).includes(documents)
  )
    throw new UserError(`There is no folder, file or dataset "${documents}".`)
  const environment = plugins.environment('chunks')
  const baselines = Object.keys(environment.baselines ?? {})
  if (!baselines.includes(policy) && !findResult(workspace, policy) && !findExported(policy))
    throw new UserError(
      `"${policy}" is no selector. Name a run, the folder that one was exported to, or one of: ${baselines.join(', ')}.`,
    )
  const all = withTrainedSettings(workspace, environment, [policy], settings)
  const configured = configureEnvironment(workbench, environment.name, all)
  const role = defaultRole(environment)
  // A language model would otherwise be taken for the answerer, and a baseline would select.
  const cast = makeCast(
    workbench,
    { ...configured, environment: { ...environment, roles: { [role]: environment.roles[role] } } },
    role,
    policy,
  )
  const task = { id: 'select', prompt: question, data: { documents } }
  const onError = (error: unknown) => {
    throw error
  }
  const episode = await playEpisode({
    ...configured,
    task,
    cast,
    onError,
    decoding: DEFAULT_DECODING,
    seed: workbench.seed,
  })
  return { chunks: Object(episode.ending).result, warnings: warningsOf(episode) }
}
