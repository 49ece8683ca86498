/** Sessions and forks, as text and as JSON. */

import { patchIn } from '../../core/app/sessions/changes.ts'
import { editable, type Fork } from '../../core/app/sessions/fork.ts'
import { answerOf } from '../../core/app/sessions/rate.ts'
import { ratedSessions, statusOf, titleOf } from '../../core/app/sessions/search.ts'
import type { Entry, Turn } from '../../core/contracts/index.ts'
import { turnsOf } from '../../core/contracts/journal.ts'
import type { Rating } from '../../core/store/feedback.ts'
import type { SessionRecord } from '../../core/store/sessions.ts'
import { costOf } from '../../core/store/spend.ts'
import type { Workspace } from '../../core/store/workspace.ts'
import { amountOf, costLines } from '../text/cost.ts'
import { shortName, timeOrDate } from '../text/format.ts'
import { judgementText } from '../text/lineage.ts'
import { clip, oneLine, table } from '../text/lines.ts'
import type { Output } from './command.ts'

const TITLE_WIDTH = 48

export function summaryOf(record: SessionRecord, rated: Set<string>) {
  const { id, createdAt, environment, policy, forkOf, spent } = record
  const [title, status, replies] = [titleOf(record), statusOf(record), turnsOf(record).length]
  return {
    id,
    createdAt,
    environment,
    policy,
    title,
    status,
    replies,
    rated: rated.has(id),
    forkOf,
    cost: costOf(spent),
  }
}

export function sessionTable(sessions: ReturnType<typeof summaryOf>[]): string {
  const rows = sessions.map(({ id, createdAt, environment, policy, status, rated, cost, forkOf, title }) => [
    id,
    timeOrDate(createdAt),
    environment,
    shortName(policy),
    rated ? `${status}, rated` : status,
    cost ? amountOf(cost) : '',
    clip(`${forkOf ? '└ ' : ''}${oneLine(title)}`, TITLE_WIDTH),
  ])
  const cost = sessions.some(({ cost }) => cost) ? 'cost' : ''
  return table([['session', 'when', 'env', 'model', 'status', cost, 'about'], ...rows])
}

/** The text leaves out the first `known` entries. */
export function sessionOutput(workspace: Workspace, record: SessionRecord, known = 0): Output {
  const { id, task, journal, ending, forkOf } = record
  const summary = summaryOf(record, ratedSessions(workspace))
  const ratings = workspace.feedback.ratings().filter(({ session }) => session === id)
  const branches = workspace.sessions
    .list()
    .flatMap((each) => (each.forkOf?.session === id ? { id: each.id, turn: each.forkOf.turn } : []))
  const turns = turnsOf(record)

  function textOf(entry: Entry): string[] {
    if (entry.kind === 'input') return [`you: ${entry.text}`]
    if (entry.kind === 'tool') return [`  ← ${entry.call.name} ${JSON.stringify(entry.result)}`]
    if (entry.kind !== 'turn') return patchIn(entry)?.files.map(({ diff }) => diff.trimEnd()) ?? []
    const remarks = [
      ...ratings.filter(({ turn }) => turn === entry.id).map(ratingText),
      ...(forkOf?.turn === entry.id ? [`in place of the reply in ${forkOf.session}`] : []),
      ...branches.filter(({ turn }) => turn === entry.id).map((branch) => `forked as ${branch.id}`),
    ]
    return [
      `[${turns.indexOf(entry) + 1}] ${replyText(entry)}${remarks.length > 0 ? `\n  (${remarks.join('; ')})` : ''}`,
    ]
  }

  const isTyped = journal.some((entry) => entry.kind === 'input' && entry.text === task.prompt)
  const paragraphs = [
    `${id}: ${summary.environment} with ${summary.policy}, ${summary.status}`,
    task.prompt && known === 0 && !isTyped ? `> ${task.prompt}` : '',
    ...journal.slice(known).flatMap(textOf),
    ending?.status === 'failed' ? ending.error : '',
    costLines(summary.cost).join('\n'),
  ]
  const given = ratings.map(({ id, turn, scale, value, by, note }) => ({ id, turn, scale, value, by, note }))
  return {
    json: { ...summary, task, journal, ending, ratings: given, branches },
    text: paragraphs.filter(Boolean).join('\n\n'),
  }
}

export function forkOutput({ parent, branch, original, alternative }: Fork, better?: string): Output {
  const json = {
    session: parent.id,
    branch: branch.id,
    turn: original.id,
    original: answerOf(original),
    alternative: answerOf(alternative),
    vote: better ?? null,
  }
  const next = [
    better ? `Your vote: ${better}.` : `Vote in Review, or with: reins sessions vote ${branch.id} original|alternative`,
    `Go on from the alternative with: reins sessions resume ${branch.id}`,
  ]
  return {
    json,
    text: [`Original\n${replyText(original)}`, `Alternative\n${replyText(alternative)}`, next.join('\n')].join('\n\n'),
  }
}

function replyText(turn: Turn): string {
  return `${turn.role} (${shortName(turn.model)}): ${editable(turn)}${turn.finish === 'stop' ? '' : ' [cut off]'}`
}

function ratingText(rating: Rating): string {
  return `${judgementText(rating)}, by ${rating.by}${rating.note ? `: ${rating.note}` : ''}`
}
