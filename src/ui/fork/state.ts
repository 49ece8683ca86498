import { sampleAlternative } from '../../core/app/sessions/alternative.ts'
import { branchWith, type Fork, sendForkToReview, voteOnFork } from '../../core/app/sessions/fork.ts'
import { messageOf } from '../../core/base/errors.ts'
import type { Turn } from '../../core/contracts/index.ts'
import type { Verdict, Vote } from '../../core/store/feedback.ts'
import type { SessionRecord } from '../../core/store/sessions.ts'
import { Scroll } from '../kit/scroll.ts'
import type { Shell } from '../shell/shell.ts'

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
    readonly shell: Shell,
    /** Shows one side of the fork, once it is stored. */
    private readonly onForked: (fork: Fork, vote?: Vote, toBranch?: boolean) => void,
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
      this.shell.host.changed()
    }
    this.stored = undefined
    show({ alternative: undefined, error: undefined, partial: { content: '' } })
    sampleAlternative(this.shell.workbench, this.record, this.original, {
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
    const vote = voteOnFork(this.shell.workbench.workspace, fork, verdict)
    this.close()
    this.onForked(fork, vote, verdict === 'b')
    this.shell.say(NEWS[verdict])
  }

  putOff(): void {
    const fork = this.store()
    if (!fork) return
    sendForkToReview(this.shell.workbench.workspace, fork)
    this.close()
    this.onForked(fork)
    this.shell.say('The branch is kept, and the pair waits in Review. ← and → go to the other branch.')
  }

  close(): void {
    this.sampling.abort()
    this.shell.mode = undefined
  }

  private store(): Fork | undefined {
    this.stored ??= this.alternative && branchWith(this.shell.workbench.workspace, this.record, this.alternative)
    return this.stored
  }
}
