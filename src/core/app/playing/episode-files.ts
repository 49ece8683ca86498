/** What there is to see and to save of an episode once it is over. */
import { extname } from 'node:path'
import { UserError } from '../../base/errors.ts'
import { writeWhole } from '../../base/files.ts'
import { describeOptions, type Settings } from '../../base/options.ts'
import type { Block, Environment, Episode, Exporter } from '../../contracts/index.ts'
import { csvOf } from '../../data/write-table.ts'
import { type ConfiguredEnvironment, playEpisode } from '../../episodes/play.ts'
import { pathsAmong, refuseOverwriting } from '../../store/outputs.ts'
import type { SessionRecord } from '../../store/sessions.ts'
import { configureEnvironment, DEFAULT_DECODING } from '../names/environment.ts'
import type { Resolver } from '../names/resolver.ts'

/** What the environment showed last, after its last note if that is only a board. It is replayed from the journal, so nobody is asked. */
export async function lastShown(
  { environment, options, rows, folder }: ConfiguredEnvironment,
  { task, seed, journal, ending }: Episode,
) {
  let shown: Block[] = []
  if (environment.external || (ending.status !== 'done' && ending.status !== 'truncated')) return shown
  const cast = (role: string): never => {
    throw new Error(`The replay asked "${role}" again.`)
  }
  const onShow = (blocks: Block[]) => {
    shown = blocks
  }
  await playEpisode({
    environment,
    options,
    rows,
    folder,
    task,
    seed,
    journal,
    cast,
    onShow,
    decoding: DEFAULT_DECODING,
  })
  const noted = journal.findLast((entry) => entry.kind === 'note')?.blocks ?? []
  return shown.every(({ kind }) => kind === 'board') ? [...noted, ...shown] : shown
}

/** A session as an episode. One that waits for its next message ends as if none came, and one under way fails. */
export async function episodeOf(resolver: Resolver, record: SessionRecord): Promise<Episode> {
  const { environment, task, seed, journal, ending } = record
  if (ending && ending.status !== 'cancelled') return { environment, task, seed, journal, ending }
  const refuse = (): never => {
    throw new UserError('The session has not come to an end.')
  }
  const configured = configureEnvironment(resolver, environment, record.settings)
  if (configured.environment.external)
    return { environment, task, seed, journal, ending: { status: 'done', result: null } }
  return playEpisode({ ...configured, task, seed, journal, cast: refuse, onEntry: refuse, decoding: DEFAULT_DECODING })
}

/** Settings but for those that name an earlier output, which a new one may replace. */
export function withoutOutputs(environments: Environment[], settings: Settings): Settings {
  const outputs = environments.flatMap(({ name: owner, options }) =>
    describeOptions(options).flatMap(({ name, names }) => (names === 'output' ? [name, `${owner}.${name}`] : [])),
  )
  return Object.fromEntries(Object.entries(settings).filter(([key]) => !outputs.includes(key)))
}

/** Refuses a wrong name at once, before the episode is played. `data` is the file that its task comes from. */
export function episodeWriter(
  configured: ConfiguredEnvironment,
  files: string[],
  data?: string,
): (episode: Episode) => Promise<void> {
  const { environment, options } = configured
  // The options may be those of a stored session, which no flag names.
  refuseOverwriting(files, pathsAmong([data, withoutOutputs([environment], Object(options))]))
  const exporters = files.map((file) => exporterOf(environment, file))
  return async (episode) => {
    if (files.length > 0 && episode.ending.status !== 'done')
      throw new UserError('The episode did not finish, so there is nothing to write.')
    const texts = await Promise.all(exporters.map((exporter) => textOf(exporter(episode, options))))
    for (const [index, file] of files.entries()) writeWhole(file, texts[index])
  }
}

/** Without a byte order mark, Excel reads UTF-8 as a local code page. */
function textOf(exported: ReturnType<Exporter>): string | Promise<string | Uint8Array> {
  return Array.isArray(exported) ? csvOf(exported, { bom: true }) : exported
}

function exporterOf({ name, exports = {} }: Environment, file: string) {
  const exporter = exports[extname(file).toLowerCase()]
  if (exporter) return exporter
  const endings = Object.keys(exports).join(' or ')
  throw new UserError(
    endings
      ? `Cannot tell what to write to "${file}". End its name in ${endings}.`
      : `${name} makes no files. Leave out --out, or keep its episodes with --json.`,
  )
}
