import { Ballots, keyOfPair } from './ballots.ts'
import type { Rating, Vote } from './feedback.ts'

/** What has become of a rating or a vote. One that was `changed` has given way to its rater's `now`. */
export interface Fate {
  judgement: Rating | Vote
  state: 'stands' | 'undone' | 'changed'
  now?: Rating | Vote
}

type Undo = { kind: 'undo'; target: string; at: string; by: string }
type Note = { kind: 'note'; target: string; text: string; at: string; by: string }
export type Line = Rating | Vote | Undo | Note

/** The feedback that stands, once undoing and re-rating are accounted for. */
export class Standing {
  readonly votes = new Map<string, Vote>()
  readonly ballots = new Ballots()
  lines = 0
  /** Each person's ratings of each turn, oldest first. The last one counts. */
  readonly histories = new Map<string, Rating[]>()
  private readonly historyOfRating = new Map<string, Rating[]>()
  /** Oldest first, whether or not they still stand. */
  readonly all = new Map<string, Rating | Vote>()

  apply(line: Line): void {
    this.lines++
    if (line.kind === 'vote' || line.kind === 'rating') this.all.set(line.id, line)
    if (line.kind === 'vote') this.addVote(line)
    else if (line.kind === 'note') this.annotate(line)
    else if (line.kind === 'rating') this.addRating(line)
    else this.retract(line.target)
  }

  fateOf(id: string): Fate | undefined {
    const judgement = this.all.get(id)
    if (!judgement) return undefined
    const ballot = this.votes.has(id) && judgement.kind === 'vote' && this.ballots.byPair.get(keyOfPair(judgement))
    const latest = ballot ? ballot.findLast(({ by }) => by === judgement.by) : this.historyOfRating.get(id)?.at(-1)
    if (latest && latest.id !== id) return { judgement, state: 'changed', now: latest }
    return { judgement, state: latest ? 'stands' : 'undone' }
  }

  private addVote(vote: Vote): void {
    this.votes.set(vote.id, vote)
    this.ballots.add(vote)
  }

  private annotate({ target, text }: Note): void {
    const vote = this.votes.get(target)
    if (vote) vote.note = text || undefined
  }

  private addRating(rating: Rating): void {
    const key = historyKey(rating.session, rating.turn, rating.by)
    const history = this.histories.get(key) ?? []
    history.push(rating)
    this.histories.set(key, history)
    this.historyOfRating.set(rating.id, history)
  }

  private retract(id: string): void {
    const history = this.historyOfRating.get(id)
    history?.splice(
      history.findIndex((rating) => rating.id === id),
      1,
    )
    this.historyOfRating.delete(id)
    this.ballots.remove(this.votes.get(id))
    this.votes.delete(id)
  }
}

export function historyKey(session: string, turn: string, by: string): string {
  return `${session}\0${turn}\0${by}`
}
