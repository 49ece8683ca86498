import { times } from '../../core/app/cost/calls.ts'
import { announce } from '../../core/app/cost/forecast.ts'
import { checkPolicy } from '../../core/app/names/policies.ts'
import { judgeReaders, listRewardRuns } from '../../core/app/names/score.ts'
import { type Agreement, agreementIn, decisiveVotes } from '../../core/app/review/agreement.ts'
import { Opinions } from '../../core/app/review/opinions.ts'
import { SHORTLIST } from '../../core/app/review/order.ts'
import type { Pair } from '../../core/app/review/pairs.ts'
import { scorersInBackground } from '../../core/app/review/scorer-process.ts'
import { callsToAssess, type PairScorers, scorersOf } from '../../core/app/review/scorers.ts'
import { isComparison } from '../../core/app/review/source.ts'
import { refuseStraySettings } from '../../core/base/options.ts'
import { currentRater } from '../../core/store/feedback.ts'
import { modelNames, optionalField, SETTINGS_FIELD, settingsIn } from '../forms/fields.ts'
import type { Field, Values } from '../forms/form.ts'
import type { Shell } from '../shell/shell.ts'
import type { ReviewTab } from './state.ts'

/** Only this many of the user's past votes are scored, since a judge at an endpoint is paid for each. */
const PAST_VOTES = 100
const HELP = {
  rewardModel: 'A run of reward-model, or type any reward. The pairs that it is least sure of come first.',
  judge: `Pairs where it disagrees with the reward model come before those. It is asked twice about each pair that waits, and about your last ${PAST_VOTES} votes.`,
  settings: 'Their options, with semicolons between, such as: judge.criteria=kinder',
}

/** Review's reward model and judge, and how often they and the other raters agree with the user. */
export class ReviewScoring {
  scorers: PairScorers = {}
  opinions?: Opinions
  private values: Values = {}
  private past: Pair[] = []
  private stop?: () => void
  private counted?: { stamp: string; agreement: Agreement }

  constructor(
    private readonly shell: Shell,
    private readonly review: ReviewTab,
  ) {}

  get error(): string | undefined {
    return this.opinions?.error
  }

  /** It is counted again only after a vote or a score has come in. */
  get agreement(): Agreement {
    const { feedback } = this.shell.workbench.workspace
    const stamp = `${feedback.version} ${this.opinions?.size}`
    if (this.counted?.stamp !== stamp)
      this.counted = { stamp, agreement: agreementIn(feedback, currentRater(), (vote) => this.opinions?.of(vote)) }
    return this.counted.agreement
  }

  openForm(): void {
    const { workbench } = this.shell
    const runs = listRewardRuns(workbench)
    const { rewardModel = runs[0], judge, settings = '' } = this.values
    const fields: Field[] = [
      { ...optionalField('rewardModel', HELP.rewardModel, runs, rewardModel), label: 'reward model' },
      optionalField('judge', HELP.judge, modelNames(workbench), judge),
      { ...SETTINGS_FIELD, help: HELP.settings, initial: settings },
    ]
    const submit = (values: Values) => this.startScorers(values)
    this.shell.openForm({ title: 'Order the queue', verb: 'order', fields: () => fields, submit })
  }

  /** Has the pairs scored that the queue now holds, and then the votes. */
  follow(): void {
    const { queue } = this.review
    const { votes = [], current, isOrdered, candidates = [] } = queue ?? {}
    void this.opinions?.want([...(current ? [current] : []), ...(isOrdered ? candidates : []), ...votes, ...this.past])
  }

  close(): void {
    this.stop?.()
  }

  /** Asks about the paid calls that these scorers bring, or tells of them if their models are already agreed to. */
  private agreeTo(scorers: PairScorers, signal: AbortSignal): Promise<boolean> {
    const { workbench, consent, queue } = this.review
    const perPair = callsToAssess(workbench, scorers)
    const ready = queue?.ready ?? 0
    // Sampling that has yet to be agreed to has a question of its own.
    const sampling = queue && consent.covers({ now: queue.perPair, perPair: [] }) ? queue.perPair : []
    const shortlist = queue && !isComparison(queue.subject) ? SHORTLIST : 0
    const now = [
      ...times(this.past.length + 1 + shortlist, perPair),
      ...times(Math.max(0, shortlist - ready), sampling),
    ]
    if (consent.covers({ now, perPair })) announce(workbench, now)
    return consent.to({ now, perPair }, signal).then(
      () => true,
      () => false,
    )
  }

  private async startScorers(values: Values): Promise<void> {
    const { review } = this
    const { host } = this.shell
    const { workbench } = review
    const { rewardModel, judge } = values
    const scorers = { rewardModel, judge, settings: settingsIn(values.settings) }
    refuseStraySettings(scorers.settings, [...judgeReaders(workbench.plugins), rewardModel].filter(Boolean))
    scorersOf(workbench, scorers)
    if (judge) await checkPolicy(workbench, judge)
    await workbench.workspace.readAhead()

    this.close()
    const background = rewardModel || judge ? scorersInBackground(workbench, scorers) : undefined
    this.past = decisiveVotes(workbench.workspace.feedback, currentRater()).slice(0, PAST_VOTES)
    const closing = new AbortController()
    const agreed = background && this.agreeTo(scorers, closing.signal)
    this.opinions =
      background && new Opinions(async (pair) => ((await agreed) ? background.assess(pair) : {}), host.changed)
    const stop = () => {
      closing.abort()
      background?.close()
    }
    Object.assign(this, { scorers, values, stop, counted: undefined })
    review.queue?.orderBy(this.opinions)
    this.follow()
  }
}
