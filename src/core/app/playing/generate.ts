/** Makes a dataset from a simulator's examples, or has a model write one about the user's documents. */
import { UserError } from '../../base/errors.ts'
import { refuseStraySettings, type Settings } from '../../base/options.ts'
import { seedFrom } from '../../base/random.ts'
import type { Environment, Message, Row, Writing } from '../../contracts/index.ts'
import { addRows, checkDatasetName } from '../../data/import.ts'
import { listed } from '../../data/problems.ts'
import { StoredDataset } from '../../data/stored.ts'
import { configureEnvironment, DEFAULT_DECODING, folderNamed } from '../names/environment.ts'
import { resolvePolicy } from '../names/policies.ts'
import type { Workbench } from '../workbench.ts'

export interface GenerateRequest {
  environment: string
  name: string
  rows?: number
  documents?: string
  model?: string
  settings?: Settings
}

export interface Generated {
  name: string
  kind: Row['kind']
  added: number
  rows: number
  writtenBy?: string
  /** How many replies gave no row, by reason. */
  dropped?: Record<string, number>
}

export const USUAL_ROWS = { simulated: 4000, written: 40 }

/** Asking a simulator again with the same seed adds only what is new. */
export async function generateDataset(workbench: Workbench, request: GenerateRequest): Promise<Generated> {
  const { plugins, workspace, seed } = workbench
  const { name, rows: count = USUAL_ROWS.simulated } = request
  const { simulator, writeRows } = plugins.environment(request.environment)
  const rows: Row[] = []
  let written: Pick<Generated, 'writtenBy' | 'dropped'> | undefined
  if (writeRows) written = await write(workbench, request, writeRows, rows)
  else if (simulator?.examples) {
    if (request.documents || request.model)
      throw new UserError(`${request.environment} simulates its examples. Leave out --documents and --model.`)
    for (const row of simulator.examples(seed)) if (rows.push(row) >= count) break
  } else {
    const able = plugins.environments
      .filter((each) => each.simulator?.examples ?? each.writeRows)
      .map((each) => each.name)
    throw new UserError(
      `${request.environment} makes no labelled examples. Those that do: ${able.join(', ') || 'none'}.`,
    )
  }
  const counts = addRows(workspace, name, rows)
  await new StoredDataset(workspace, name).overview(workbench, true)
  return { name, kind: rows[0].kind, ...counts, ...written }
}

/** Fills `rows`. If the model fails part of the way, what it has written is kept. */
async function write(
  workbench: Workbench,
  request: GenerateRequest,
  writeRows: Required<Environment>['writeRows'],
  rows: Row[],
): Promise<Pick<Generated, 'writtenBy' | 'dropped'>> {
  const { workspace, config, onActivity } = workbench
  const { environment, name, documents = '', settings = {}, rows: count = USUAL_ROWS.written } = request
  const { model = config.defaultModel } = request
  checkDatasetName(workspace, name, 'prompt')
  refuseStraySettings(settings, [environment])
  const { options } = configureEnvironment(workbench, environment, settings)
  const folder = documents && (await folderNamed(workbench, documents))
  if (!folder) throw new UserError('Name the folder of documents to ask about, with --documents.')
  const note = (text: string) => onActivity({ text, isNote: true })
  if (folder.leftOut.length > 0) note(`Left out, as unreadable, linked or of another kind: ${listed(folder.leftOut)}.`)

  const earlier = [...new StoredDataset(workspace, name).bareRows()]
  // Asking again for the same dataset goes on to other passages.
  const seed = seedFrom(workbench.seed, earlier.length)
  const policy = await resolvePolicy(workbench, model)
  const ask: Writing['ask'] = async (system, content) => {
    if (!policy.reply) throw new UserError(`${model} cannot write. Choose a language model.`)
    const messages: Message[] = [
      { role: 'system', content: system },
      { role: 'user', content },
    ]
    const { message } = await policy.reply({ messages, decoding: DEFAULT_DECODING, seed: seedFrom(seed, content) })
    return message.content
  }
  const dropped: Record<string, number> = {}
  const drop = (reason: string) => void Object.assign(dropped, { [reason]: (dropped[reason] ?? 0) + 1 })
  const report = (done: number) => onActivity({ text: `Writing with ${model}`, done, total: count })
  report(0)
  try {
    for await (const row of writeRows({ options, folder, count, earlier, seed, model, ask, drop }))
      report(rows.push(row))
  } catch (error) {
    if (rows.length > 0) note(`The ${addRows(workspace, name, rows).added} written so far are kept in ${name}.`)
    throw error
  } finally {
    report(count)
  }
  if (rows.length > 0) return { writtenBy: model, dropped }
  if (!reasonsIn(dropped)) throw new UserError(`${documents} has too little text to ask about.`)
  throw new UserError(`${model} wrote nothing usable: ${reasonsIn(dropped)}. Choose a larger --model.`)
}

export function reasonsIn(dropped: Record<string, number> = {}): string {
  return Object.entries(dropped)
    .map(([reason, count]) => `${count} ${reason}`)
    .join(', ')
}
