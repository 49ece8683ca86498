import { randomUUID } from 'node:crypto'
import { userInfo } from 'node:os'
import { z } from 'zod'
import { UserError } from '../base/errors.ts'
import type { Message, Reply, Task } from '../contracts/index.ts'
import { contextOf, turnsOf } from '../contracts/journal.ts'
import { Database } from './database.ts'
import type { SessionStore } from './sessions.ts'
import { type Fate, historyKey, type Line, Standing } from './standing.ts'

export type { Fate }

export interface Answer {
  text: string
  toolCalls?: Message['toolCalls']
  model: string
  revision?: string
  finish: Reply['finish']
}

interface Judgement {
  id: string
  /** When, in ISO 8601. */
  at: string
  by: string
  environment: string
  role: string
  /** Every message that the model saw. */
  prompt: Message[]
  /** The split of its task, where the task names one. */
  split?: Task['split']
  /** What the rater wrote about it. */
  note?: string
}

export interface Rating extends Judgement {
  kind: 'rating'
  scale: Scale
  value: number
  session: string
  turn: string
  answer: Answer
  /** It is of a numeric role's action, which no language model is taught. */
  isChoice?: boolean
}

export interface Vote extends Judgement {
  kind: 'vote'
  /** In the order shown: A, then B. */
  shown: [Answer, Answer]
  verdict: Verdict
  origin?: Origin
}

/** Where a pair came from, unless Review sampled it. */
export interface Origin {
  run?: string
  step?: number
  session?: string
  dataset?: string
}

/** A `share` is any number in its range, as an app may send. */
export const SCALES = { thumbs: { worst: 0, best: 1 }, score: { worst: 1, best: 5 }, share: { worst: 0, best: 1 } }
export type Scale = keyof typeof SCALES
export type Verdict = 'a' | 'b' | 'tie' | 'both-bad'

type Fields<Kind extends Rating | Vote> = Omit<Kind, 'kind' | 'id' | 'at' | 'by'> & { by?: string }

export const answerSchema = z.object({ text: z.string(), model: z.string() })
export const promptSchema = z.array(z.object({ role: z.string(), content: z.string() }))
const judgement = { id: z.string(), prompt: promptSchema, note: z.string().optional() }
const schema = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('rating'),
    ...judgement,
    scale: z.enum(['thumbs', 'score', 'share']),
    value: z.number(),
    answer: answerSchema,
  }),
  z.object({
    kind: z.literal('vote'),
    ...judgement,
    shown: z.tuple([answerSchema, answerSchema]),
    verdict: z.enum(['a', 'b', 'tie', 'both-bad']),
  }),
  z.object({ kind: z.literal('undo'), target: z.string() }),
  z.object({ kind: z.literal('note'), target: z.string(), text: z.string() }),
])

/** Ratings and votes. Each is on disk when its call returns, and reads see what other processes wrote. */
export class FeedbackStore extends Database<Line, Standing> {
  /** `sessions` is read only to recover a prompt whose start was on damaged lines. */
  constructor(file: string, beforeWrite: () => void, sessions: SessionStore) {
    const recall = (line: Line) => promptInSession(sessions, line)
    super({ file, schema, beforeWrite, recall, emptyView: () => new Standing() })
  }

  rate(fields: Fields<Rating>): Rating {
    const { worst, best } = SCALES[fields.scale]
    if (!(Number.isInteger(fields.value) || fields.scale === 'share') || fields.value < worst || fields.value > best) {
      throw new UserError(`Give a whole number from ${worst} to ${best}, not ${fields.value}.`)
    }
    return this.record({ kind: 'rating', id: randomUUID(), ...fields, ...signature(fields.by) })
  }

  vote(fields: Fields<Vote>): Vote {
    return this.record({ kind: 'vote', id: randomUUID(), ...fields, ...signature(fields.by) })
  }

  /** Retracts a rating or a vote. A rating that it had replaced counts again. */
  undo(id: string): void {
    this.record({ kind: 'undo', target: id, ...signature() })
  }

  /** Replaces the note on a rating or a vote. An empty one removes it. */
  note(id: string, text: string): void {
    this.record({ kind: 'note', target: id, text, ...signature() })
  }

  /** Each person's latest rating of each turn. */
  ratings(): Rating[] {
    return [...this.view().histories.values()].flatMap((history) => history.slice(-1))
  }

  votes(): Vote[] {
    return [...this.view().votes.values()]
  }

  /** The votes on each pair, by `keyOfPair`. */
  ballots(): ReadonlyMap<string, Vote[]> {
    return this.view().ballots
  }

  /** About how many ratings and votes there are, without listing them. */
  get size(): number {
    const { histories, votes } = this.view()
    return histories.size + votes.size
  }

  ratingOf(session: string, turn: string, by = currentRater()): Rating | undefined {
    return this.ratingsIn(session, by)(turn)
  }

  /** As `ratingOf` for any number of a session's turns, with one look at the disk. */
  ratingsIn(session: string, by = currentRater()): (turn: string) => Rating | undefined {
    const { histories } = this.view()
    return (turn) => histories.get(historyKey({ session, turn, by }))?.at(-1)
  }

  /** Every rating and vote that was ever given, oldest first. */
  everything(): (Rating | Vote)[] {
    return [...this.view().all.values()]
  }

  /** Finds what has become of any number of them, with one look at the disk. */
  fates(): (id: string) => Fate | undefined {
    const standing = this.view()
    return (id) => standing.fateOf(id)
  }

  private record<Added extends Line>(line: Added): Added {
    this.add([line])
    return line
  }
}

/** A vote on a fork names the branch, which names the turn. */
function promptInSession(sessions: SessionStore, line: Line): Message[] | undefined {
  const id = line.kind === 'rating' ? line.session : line.kind === 'vote' && line.origin?.session
  const record = id ? sessions.find(id) : undefined
  const wanted = line.kind === 'rating' ? line.turn : record?.forkOf?.turn
  const turn = record && turnsOf(record).find((each) => each.id === wanted)
  return turn && contextOf(record, turn)
}

function signature(by = currentRater()): { at: string; by: string } {
  return { at: new Date().toISOString(), by }
}

export function currentRater(): string {
  try {
    return process.env.REINS_RATER || userInfo().username
  } catch {
    // In a container the user's id may have no name.
    return process.env.USER || 'unknown'
  }
}

/** The name of the person at the keyboard, as a policy. */
export const PERSON = 'you'
