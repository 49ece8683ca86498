import { defaultRole, openScene } from '../episodes/scene.ts'
import { messageOf, UserError } from '../errors.ts'
import { Watched } from '../sessions/watched.ts'
import type { Verdict } from '../store/feedback.ts'
import type { Workbench } from '../workbench.ts'
import { type Pair, PairSampler } from './pairs.ts'
import { PromptPicker } from './prompts.ts'

export type { Pair }

const PAIRS_AHEAD = 6
/** Local models sample concurrent requests as one batch. */
const PAIRS_AT_ONCE = 3
/** Sampling stops after this many in a row. One alone may be the fault of its prompt. */
const PATIENCE = { failures: 3, identical: 12 }

/** Blind pairs to vote on, sampled ahead so that the next one is always there. */
export class ReviewQueue extends Watched {
  private readonly environment: string
  private readonly role: string
  private readonly picker: PromptPicker
  private readonly sampler: PairSampler
  private readonly closing = new AbortController()
  /** The pair on show, then those that are ready. */
  private readonly pairs: Pair[] = []
  private readonly voted: { id: string; pair: Pair; isRevealed: boolean }[] = []
  private sampling = 0
  private isWarm = false
  private inARow = { failures: 0, identical: 0 }
  private stoppedBecause?: string

  constructor(
    private readonly workbench: Workbench,
    { environment, models }: { environment: string; models: [string, string] },
  ) {
    super()
    const scene = openScene(workbench, environment)
    this.environment = scene.environment.name
    this.role = defaultRole(scene.environment)
    if (scene.environment.roles[this.role].kind !== 'chat') {
      throw new UserError(`${environment} has no replies to compare. Choose an environment with a chat role.`)
    }
    // A trained model has learned from the voted prompts, so those would flatter it.
    this.picker = new PromptPicker(workbench, scene, this.role, models[0] !== models[1])
    this.sampler = new PairSampler(workbench, models, this.closing.signal)
    this.refill()
  }

  get current(): Pair | undefined {
    return this.pairs[0]
  }

  /** How many pairs wait behind the current one. */
  get ready(): number {
    return Math.max(0, this.pairs.length - 1)
  }

  /** Why no pair is coming. Those that were ready are served first. */
  get error(): string | undefined {
    return this.current || this.sampling > 0 ? undefined : this.stoppedBecause
  }

  /** If the vote cannot be stored, this throws and the pair stays. */
  vote(verdict: Verdict): void {
    const { current: pair, environment, role } = this
    if (!pair) return
    const { id } = this.workbench.workspace.feedback.vote({ environment, role, ...pair, verdict })
    const [a, b] = pair.shown
    this.voted.push({ id, pair, isRevealed: a.model !== b.model && (verdict === 'a' || verdict === 'b') })
    this.skip()
  }

  skip(): void {
    this.pairs.shift()
    this.refill()
  }

  /**
   * Retracts the last vote, or returns false if there is none. Its pair is shown again unless the vote picked one of
   * two models: the tally has then told whose each side is, so a second vote would not be blind.
   */
  undo(): boolean {
    const last = this.voted.at(-1)
    if (!last) return false
    this.workbench.workspace.feedback.undo(last.id)
    this.voted.pop()
    if (!last.isRevealed) this.pairs.unshift(last.pair)
    this.changed()
    return true
  }

  retry(): void {
    this.stoppedBecause = undefined
    this.inARow = { failures: 0, identical: 0 }
    this.refill()
  }

  close(): void {
    this.closing.abort()
  }

  private refill(): void {
    if (this.closing.signal.aborted) return
    // The first pair is sampled alone, since someone is waiting for it.
    const atOnce = this.isWarm ? PAIRS_AT_ONCE : 1
    while (!this.stoppedBecause && this.sampling < atOnce && this.pairs.length + this.sampling <= PAIRS_AHEAD) {
      this.sampling++
      this.addPair()
        .catch((error) => {
          this.stoppedBecause = messageOf(error)
        })
        .finally(() => {
          this.sampling--
          this.refill()
        })
    }
    this.changed()
  }

  private async addPair(): Promise<void> {
    await this.sampler.load()
    const pick = await this.picker.next()
    if (!pick) throw new UserError('No prompt is left to vote on. Ask something new in a session, then retry.')
    const pair = await this.sampler.sample(pick).catch((error) => {
      if (++this.inARow.failures >= PATIENCE.failures) throw error
    })
    if (!pair || this.closing.signal.aborted) return
    if (pair.shown[0].text.trim() !== pair.shown[1].text.trim()) {
      this.pairs.push(pair)
      this.isWarm = true
      this.inARow = { failures: 0, identical: 0 }
    } else if (++this.inARow.identical >= PATIENCE.identical) {
      throw new UserError(`Both sides gave the same reply ${PATIENCE.identical} times in a row. Choose other models.`)
    }
  }
}
