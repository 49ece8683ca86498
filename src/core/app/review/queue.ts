import { setImmediate as nextTurn } from 'node:timers/promises'
import { messageOf } from '../../base/errors.ts'
import { Watched } from '../../base/watched.ts'
import type { Calls } from '../../contracts/index.ts'
import { keyOfPair } from '../../store/ballots.ts'
import type { Verdict, Vote } from '../../store/feedback.ts'
import { times } from '../cost/calls.ts'
import type { Resolver } from '../names/resolver.ts'
import type { Consent } from './consent.ts'
import { datasetSource } from './dataset.ts'
import { Inbox } from './inbox.ts'
import type { Opinions } from './opinions.ts'
import { ordered, PAIRS_AHEAD, SHORTLIST } from './order.ts'
import type { Pair } from './pairs.ts'
import { PrefetchBuffer } from './prefetch.ts'
import { isComparison, type Subject, sampledSource } from './source.ts'

/** One pair in so many is one that someone else has voted on. */
const IN_COMMON = 5

/** Blind pairs to vote on: the pending ones, then the subject's own, with some of other raters' among them. */
export class ReviewQueue extends Watched {
  current?: Pair
  /** The calls that the latest pair took. */
  perPair: Calls[] = []
  private readonly closing = new AbortController()
  private readonly prefetch: PrefetchBuffer
  private readonly inbox: Inbox
  /** Pairs that made way for an undone one. */
  private readonly waiting: Pair[] = []
  private readonly voted: { vote: Vote; pair: Pair }[] = []
  private pendingPairs: Pair[] = []
  private opinions?: Opinions
  private sinceCommon = 0
  private hasStores = false
  private unreadable?: string

  /** While it `isPaused` it calls no model, and shows only pending pairs. */
  constructor(
    private readonly resolver: Resolver,
    readonly subject: Subject,
    public isPaused = false,
    consent?: Consent,
  ) {
    super()
    const { signal } = this.closing
    const { data } = subject
    let asking = Promise.resolve()
    const mayCall = async (perPair: Calls[]) => {
      this.perPair = perPair
      // Several pairs may be on their way, and one question stands for them all.
      if (consent)
        asking = asking.then(() => consent.to({ now: times(this.prefetch.size + 1, perPair), perPair }, signal))
      await asking
    }
    // Only an agent itself knows how it words a task.
    const source =
      data && !resolver.plugins.environments.find(({ name }) => name === subject.environment)?.external
        ? datasetSource(resolver, subject, data, signal, mayCall)
        : sampledSource(resolver, subject, signal, mayCall)
    this.prefetch = new PrefetchBuffer(source, signal, () => this.refresh())
    this.inbox = new Inbox(resolver.workspace)
    this.readStores().catch((error) => {
      this.unreadable = messageOf(error)
      this.changed()
    })
    this.refresh()
  }

  /** The pairs that wait behind the current one. */
  get candidates(): Pair[] {
    return [...this.waiting, ...this.pendingPairs, ...this.prefetch.pairs]
  }

  get ready(): number {
    return this.candidates.length
  }

  /** Why no pair is coming. Those that were ready are served first. */
  get error(): string | undefined {
    return this.current ? undefined : (this.unreadable ?? this.prefetch.error)
  }

  /** Those cast here that still stand. */
  get votes(): Vote[] {
    return this.voted.map(({ vote }) => vote)
  }

  get lastVote(): Vote | undefined {
    return this.voted.at(-1)?.vote
  }

  /** A win rate needs a fair sample of pairs, so a comparison of two models is never ordered. */
  get isOrdered(): boolean {
    return this.opinions !== undefined && !isComparison(this.subject)
  }

  orderBy(opinions: Opinions | undefined): void {
    this.opinions = opinions
    this.refresh()
  }

  /** If the vote cannot be stored, this throws and the pair stays. */
  vote(verdict: Verdict, note?: string): void {
    const pair = this.current
    if (!pair) return
    const vote = this.resolver.workspace.feedback.vote({ ...pair, verdict, note: note || undefined })
    this.voted.push({ vote, pair })
    this.skip()
  }

  noteLastVote(text: string): void {
    const vote = this.lastVote
    if (!vote) return
    this.resolver.workspace.feedback.note(vote.id, text)
    vote.note = text || undefined
  }

  skip(): void {
    this.current = undefined
    this.refresh()
  }

  /** Retracts the last vote, or returns false if there is none. Its pair is shown again if it is still blind. */
  undo(): boolean {
    const last = this.voted.at(-1)
    if (!last) return false
    this.resolver.workspace.feedback.undo(last.vote.id)
    this.voted.pop()
    if (!this.gaveAway(last.vote)) {
      if (this.current) this.waiting.unshift(this.current)
      this.current = last.pair
    }
    this.changed()
    return true
  }

  /** Starts sampling, or starts it again after an error. */
  retry(): void {
    this.isPaused = false
    this.prefetch.retry()
    this.refresh()
  }

  /** Takes in what other processes have written. Subscribers hear of it unless nothing is new and `quietly` is set. */
  refresh(quietly = false): void {
    const before = [this.current, this.ready]
    const takesPending = this.hasStores && !this.subject.data && !isComparison(this.subject)
    this.pendingPairs = takesPending ? this.inbox.pendingPairs() : []
    if (!this.current && this.hasStores) this.advance()
    this.prefetch.size = this.isPaused ? 0 : this.isOrdered ? SHORTLIST : PAIRS_AHEAD
    this.prefetch.refill()
    if (!quietly || before[0] !== this.current || before[1] !== this.ready) this.changed()
  }

  close(): void {
    this.closing.abort()
  }

  private advance(): void {
    const opinionOf = (pair: Pair) => (this.isOrdered ? this.opinions?.of(pair) : undefined)
    const ballots = this.resolver.workspace.feedback.ballots()
    // Someone else may have got to a dataset's pair first.
    this.prefetch.pairs = this.prefetch.pairs.filter((pair) => !pair.origin || !ballots.has(keyOfPair(pair)))
    const isDue = this.sinceCommon >= IN_COMMON - 1 || (this.ready === 0 && this.prefetch.isExhausted)
    const common = isDue && this.waiting.length === 0 ? this.inbox.inCommon(this.subject) : undefined
    const pair =
      this.waiting.shift() ?? common ?? ordered(this.pendingPairs, opinionOf)[0] ?? this.prefetch.take(opinionOf)
    if (!pair) return
    this.current = pair
    this.sinceCommon = isDue ? Number(!common) : this.sinceCommon + 1
    this.inbox.pass(pair)
    this.pendingPairs = this.pendingPairs.filter((pending) => pending !== pair)
  }

  /** Whether a count on screen has shown whose each side is, or what somebody else made of the pair. */
  private gaveAway(vote: Vote): boolean {
    const others = this.resolver.workspace.feedback.ballots().get(keyOfPair(vote)) ?? []
    if (others.some(({ by }) => by !== vote.by)) return true
    const isTallied = isComparison(this.subject) || this.subject.data !== undefined
    const [a, b] = vote.shown
    const isDecisive = vote.verdict === 'a' || vote.verdict === 'b'
    return isDecisive && ((isTallied && a.model !== b.model) || this.opinions?.of(vote) !== undefined)
  }

  private async readStores(): Promise<void> {
    const { workspace } = this.resolver
    await workspace.readAhead()
    while (workspace.pendingPairs.readSlice() < 1) await nextTurn()
    this.hasStores = true
    if (!this.closing.signal.aborted) this.refresh()
  }
}
