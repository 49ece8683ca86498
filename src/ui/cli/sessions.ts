import { extname } from 'node:path'
import { Argument, Option } from 'commander'
import { configureEnvironment } from '../../core/app/names/environment.ts'
import { episodeOf, episodeWriter } from '../../core/app/playing/episode-files.ts'
import { applyChanges } from '../../core/app/sessions/changes.ts'
import {
  branchWith,
  correctTurn,
  editable,
  forkOf,
  sendForkToReview,
  voteOnFork,
} from '../../core/app/sessions/fork.ts'
import { goOn } from '../../core/app/sessions/live.ts'
import {
  findSession,
  parseQuery,
  type Query,
  ratedSessions,
  STATUSES,
  searchSessions,
} from '../../core/app/sessions/search.ts'
import { UserError } from '../../core/base/errors.ts'
import { writeWhole } from '../../core/base/files.ts'
import type { Turn } from '../../core/contracts/index.ts'
import { contextOf, turnsOf } from '../../core/contracts/journal.ts'
import { WRITERS } from '../../core/data/writers.ts'
import type { Verdict } from '../../core/store/feedback.ts'
import type { SessionRecord } from '../../core/store/sessions.ts'
import { costOf } from '../../core/store/spend.ts'
import { appliedText } from '../text/blocks.ts'
import { costLines } from '../text/cost.ts'
import { counted } from '../text/format.ts'
import { type Cli, type Context, type Output, wholeNumber } from './command.ts'
import { forkOutput, sessionOutput, sessionTable, summaryOf } from './session-output.ts'

const VERDICTS: Record<string, Verdict> = { original: 'a', alternative: 'b', tie: 'tie', 'both-bad': 'both-bad' }

type ListFlags = Omit<Query, 'words'> & { unrated?: boolean; limit: number }
type ForkFlags = { turn?: number; model?: string; text?: string; edit?: boolean }

export function addSessionCommands(cli: Cli): void {
  cli
    .command('sessions list [words...]', 'List sessions, newest first, or those in which all of these words were said')
    .option('--env <env>', 'only those of this environment')
    .option('--model <model>', 'only those in which a model with this in its name spoke')
    .option('--rated', 'only those with a rating, or a vote on a fork')
    .addOption(new Option('--unrated', 'only the others').conflicts('rated'))
    .choice('--status <status>', 'only those that are', STATUSES)
    .option('--limit <n>', 'at most this many', wholeNumber(1), 50)
    .run(list)
  cli
    .command('sessions show <id>', 'Print a session with its ratings, branches and cost. The start of an id is enough')
    .run(async ({ workbench: { workspace } }, id: string) => sessionOutput(workspace, findSession(workspace, id)))
  cli
    .command('sessions fork <id>', 'Give a reply an alternative with the same context, on a branch of its own')
    .option('--turn <n>', 'which reply, as "sessions show" numbers them (default: the last)', wholeNumber(1))
    .option('--model <model>', 'who gives the alternative (default: whoever gave the reply)')
    .addOption(
      new Option('--text <text>', 'correct the reply to this, which counts as a vote for it').conflicts('model'),
    )
    .addOption(new Option('--edit', 'correct it in $EDITOR').conflicts(['model', 'text']))
    .run(fork)
  cli
    .command('sessions vote <branch>', "Say which of a fork's two replies is better")
    .addArgument(new Argument('<better>').choices(Object.keys(VERDICTS)))
    .run(vote)
  cli
    .command('sessions resume <id> [message]', 'Go on with a session or a branch, until it ends or waits for you')
    .run(resume)
  cli
    .command('sessions rename <id> <title>', 'Give a session a title')
    .run(async ({ workbench: { workspace } }, start: string, title: string) => {
      const { id } = findSession(workspace, start)
      workspace.sessions.rename(id, title)
      return { json: { id, title }, text: `Renamed ${id}.` }
    })
  cli
    .command(
      'sessions import <files...>',
      "Add the conversations in logs of your own program's calls, or in files of chats",
    )
    .run(async ({ workbench: { workspace } }, files: string[]) => {
      const json = await (await import('../../core/app/serving/import.ts')).importSessions(workspace, files)
      const added = `Added ${counted(json.replies, 'reply', 'replies')} and ${counted(json.sessions, 'session')}.`
      const known = json.known > 0 ? ` ${counted(json.known, 'reply was', 'replies were')} there already.` : ''
      return { json, text: [added + known, ...json.notes].join('\n') }
    })
  cli
    .command('sessions export <id>', 'Write a session to a file')
    .requiredOption(
      '--out <file>',
      'messages for training if it ends in .jsonl, everything if in .json, what it made if in an ending such as .diff, and otherwise text',
    )
    .run(exportSession)
  cli
    .command(
      'sessions apply <id>',
      "Make a session's changes in its folder, unless one of those files has changed meanwhile",
    )
    .run(async ({ workbench: { workspace } }, id: string) => {
      const applied = await applyChanges(findSession(workspace, id))
      return { json: applied, text: appliedText(applied) }
    })
  cli
    .command('sessions delete <id>', 'Erase a session. Its ratings and votes stay, with what they are about')
    .run(async ({ workbench: { workspace } }, start: string) => {
      const { id } = findSession(workspace, start)
      workspace.sessions.delete(id)
      return { json: { id, deleted: true }, text: `Deleted ${id}.` }
    })
}

async function exportSession({ workbench }: Context, id: string, { out }: { out: string }): Promise<Output> {
  const { workspace, plugins } = workbench
  const record = findSession(workspace, id)
  if (plugins.environments.find(({ name }) => name === record.environment)?.exports?.[extname(out).toLowerCase()]) {
    const write = episodeWriter(configureEnvironment(workbench, record.environment, record.settings), [out])
    await write(await episodeOf(workbench, record))
    return { json: { id: record.id, out }, text: `Wrote ${out}.` }
  }
  const { json, text } = sessionOutput(workspace, record)
  const lines = /\.jsonl$/i.test(out)
    ? conversationsOf(record).map((each) => JSON.stringify(each))
    : [/\.json$/i.test(out) ? JSON.stringify(json) : text]
  if (lines.length === 0)
    throw new UserError(`The session ${record.id} has no replies. End the name of ${out} in .json or .txt.`)
  writeWhole(out, `${lines.join('\n')}\n`)
  return { json: { id: record.id, out }, text: `Wrote the session to ${out}.` }
}

/** The conversation of each thread, as `data export` writes one. */
function conversationsOf(record: SessionRecord): object[] {
  const lastTurns = new Map(turnsOf(record).map((turn) => [turn.thread, turn]))
  return [...lastTurns.values()].flatMap(
    (turn) =>
      WRITERS.get('trl')?.(
        { kind: 'completion', prompt: [], completion: [...contextOf(record, turn), turn.message] },
        [],
      ) ?? [],
  )
}

async function list({ workbench: { workspace } }: Context, words: string[], flags: ListFlags): Promise<Output> {
  const { limit, unrated, ...facets } = flags
  // What the shell kept together is a phrase.
  const typed = parseQuery(words.map((word) => (/^[^"]*\s[^"]*$/.test(word) ? `"${word}"` : word)).join(' '))
  const found = searchSessions(workspace, { ...typed, ...facets, ...(unrated && { rated: false }) })
  const rated = ratedSessions(workspace)
  const json = found.slice(0, limit).map((record) => summaryOf(record, rated))
  const rest = found.length > limit ? `\n${counted(found.length - limit, 'more session')} with a higher --limit.` : ''
  const none =
    workspace.sessions.list().length > 0 ? 'No session matches.' : 'No sessions yet. Run "reins", and press n.'
  return { json, text: json.length > 0 ? sessionTable(json) + rest : none }
}

async function fork({ workbench }: Context, id: string, { model, text, edit, ...flags }: ForkFlags): Promise<Output> {
  const record = findSession(workbench.workspace, id)
  const turn = turnNumbered(record, flags.turn)
  if (edit || text !== undefined) {
    const written = text ?? (await import('../terminal/outside-editor.ts')).editOutside(editable(turn))
    return forkOutput(correctTurn(workbench.workspace, record, turn, written).fork, 'alternative')
  }
  const { sampleAlternative } = await import('../../core/app/sessions/alternative.ts')
  const made = branchWith(workbench.workspace, record, await sampleAlternative(workbench, record, turn, { model }))
  sendForkToReview(workbench.workspace, made)
  const { json, text: said } = forkOutput(made)
  const spent = costLines(costOf(findSession(workbench.workspace, record.id).spent))
  return { json, text: [said, ...(spent.length > 0 ? ['', `So far in ${record.id}:`, ...spent] : [])].join('\n') }
}

async function vote({ workbench }: Context, id: string, better: string): Promise<Output> {
  const made = forkOf(workbench.workspace, findSession(workbench.workspace, id))
  voteOnFork(workbench.workspace, made, VERDICTS[better])
  return forkOutput(made, better)
}

async function resume({ workbench }: Context, start: string, message?: string): Promise<Output> {
  if (message?.trim() === '') throw new UserError('The message is empty. Write one, or leave it out.')
  const { id, journal } = findSession(workbench.workspace, start)
  const known = journal.length
  await goOn(workbench, id, message)
  return sessionOutput(workbench.workspace, findSession(workbench.workspace, id), known)
}

function turnNumbered(record: SessionRecord, number?: number): Turn {
  const turns = turnsOf(record)
  const turn = turns.at(number === undefined ? -1 : number - 1)
  if (turn) return turn
  const has = counted(turns.length, 'reply', 'replies')
  throw new UserError(`The session ${record.id} has ${has}. See them with: reins sessions show ${record.id}`)
}
