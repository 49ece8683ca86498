import { sampleAlternative } from '../../core/app/sessions/alternative.ts'
import { branchWith, type Fork, sendForkToReview, voteOnFork } from '../../core/app/sessions/fork.ts'
import { messageOf } from '../../core/base/errors.ts'
import type { Turn } from '../../core/contracts/index.ts'
import type { Verdict } from '../../core/store/feedback.ts'
import type { SessionRecord } from '../../core/store/sessions.ts'
import type { App } from '../app/app.ts'
import { Scroll } from '../kit/scroll.ts'

const NEWS: Record<Verdict, string> = {
  a: 'The original won, and you are on it. ← and → go to the other branch.',
  b: 'The alternative won, and you are on its branch. ← and → go to the other.',
  tie: 'A tie, which is not trained on. ← and → go to the other branch.',
  'both-bad': 'Both are bad, which is not trained on. Press e to write a better one.',
}

/** A reply beside an alternative to it. No branch is stored until the pair is voted on or put off. */
export class ForkMode {
  readonly kind = 'fork'
  readonly scroll = new Scroll()
  alternative?: Turn
  /** The alternative as it arrives. */
  partial: { content: string; reasoning?: string } = { content: '' }
  error?: string
  private sampling = new AbortController()

  /** With `stored`, the pair is that of a branch that exists. */
  constructor(
    private readonly app: App,
    readonly record: SessionRecord,
    readonly original: Turn,
    private stored?: Fork,
  ) {
    this.alternative = stored?.alternative
    if (!stored) this.sample()
  }

  sample(): void {
    this.sampling.abort()
    this.sampling = new AbortController()
    const { signal } = this.sampling
    const show = (news: Partial<Pick<ForkMode, 'alternative' | 'partial' | 'error'>>) => {
      if (signal.aborted) return
      Object.assign(this, news)
      this.app.host.changed()
    }
    this.stored = undefined
    show({ alternative: undefined, error: undefined, partial: { content: '' } })
    sampleAlternative(this.app.workbench, this.record, this.original, {
      signal,
      onText: (partial) => show({ partial }),
    }).then(
      (alternative) => show({ alternative }),
      (error) => show({ error: messageOf(error) }),
    )
  }

  vote(verdict: Verdict): void {
    const fork = this.store()
    if (!fork) return
    const vote = voteOnFork(this.app.workbench.workspace, fork, verdict)
    this.close()
    this.app.sessions.forked(fork, vote, verdict === 'b')
    this.app.say(NEWS[verdict])
  }

  putOff(): void {
    const fork = this.store()
    if (!fork) return
    sendForkToReview(this.app.workbench.workspace, fork)
    this.close()
    this.app.sessions.forked(fork)
    this.app.say('The branch is kept, and the pair waits in Review. ← and → go to the other branch.')
  }

  close(): void {
    this.sampling.abort()
    this.app.mode = undefined
  }

  private store(): Fork | undefined {
    this.stored ??= this.alternative && branchWith(this.app.workbench.workspace, this.record, this.alternative)
    return this.stored
  }
}
