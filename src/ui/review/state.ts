import { existsSync } from 'node:fs'
import { Consent } from '../../core/app/review/consent.ts'
import { ReviewQueue } from '../../core/app/review/queue.ts'
import type { Subject } from '../../core/app/review/source.ts'
import type { Workbench } from '../../core/app/workbench.ts'
import { isUnchecked } from '../../core/data/questions.ts'
import { StoredDataset, storedNames } from '../../core/data/stored.ts'
import { isCached } from '../../core/hub/repository.ts'
import type { Verdict } from '../../core/store/feedback.ts'
import { defaultEnvironment } from '../forms/fields.ts'
import { Editor } from '../kit/editor.ts'
import { type Move, Scroll } from '../kit/scroll.ts'
import type { Copied, Shell, Tab } from '../shell/shell.ts'
import type { diffLines } from '../text/diff.ts'
import { QuestionCheck } from './check.ts'
import { reviewForm } from './form.ts'
import { ReviewScoring } from './scoring.ts'

/** How often to look for pending pairs and for other people's votes. */
const POLL_MILLISECONDS = 1000
const VERDICTS: Record<Verdict, string> = {
  a: 'A is better',
  b: 'B is better',
  tie: 'a tie',
  'both-bad': 'both are bad',
}

export class ReviewTab implements Tab {
  queue?: ReviewQueue
  /** While there is one, it is shown in place of the pairs. */
  check?: QuestionCheck
  readonly scoring: ReviewScoring
  readonly consent: Consent
  /** The last question about paid calls. It is asked again only if the user presses Enter. */
  private lastQuestion?: string
  view: 'pair' | 'agreement' = 'pair'
  showsDiff = false
  /** Loaded when it is first asked for. */
  diff?: typeof diffLines
  /** The note on the current pair. It is stored with the vote. */
  note = ''
  /** Both answers scroll together. */
  readonly answerScroll = new Scroll()
  readonly promptScroll = new Scroll()
  readonly agreementScroll = new Scroll()
  /** Here the list is the prompt, and the detail is the answers. */
  focus: Tab['focus'] = 'detail'
  /** A long prompt opens at its end, where the question is. */
  promptFromEnd = true
  private polling?: NodeJS.Timeout
  private version?: number
  /** The models that have replied in a session. */
  private readonly used = new Set<string>()

  constructor(readonly shell: Shell) {
    this.scoring = new ReviewScoring(shell, this)
    this.consent = new Consent(shell.workbench)
    // The form that led to the question has to close first.
    this.consent.subscribe(() => setImmediate(() => this.askIfNew()))
  }

  /** All of Review's calls go through its own meter. */
  get workbench(): Workbench {
    return { ...this.shell.workbench, meter: this.consent.meter }
  }

  get models(): [string, string] {
    const { defaultModel } = this.shell.workbench.config
    return this.queue?.subject.models ?? [defaultModel, defaultModel]
  }

  get copied(): Copied {
    const { prompt, shown } = this.queue?.current ?? {}
    if (this.focus === 'list') return ['the prompt', prompt?.at(-1)?.content]
    return ['both answers', shown?.map(({ text }, side) => `${'AB'[side]}: ${text}`).join('\n\n')]
  }

  get isStarted(): boolean {
    return this.queue?.isPaused === false
  }

  /** Merely looking at this tab starts neither a download nor calls to an endpoint that is not in use. */
  enter(): void {
    this.polling ??= setInterval(() => this.shell.attempt(() => this.poll()), POLL_MILLISECONDS).unref()
    const { defaultModel, models } = this.shell.workbench.config
    const source = models[defaultModel] ?? defaultModel
    const isOnDisk = typeof source === 'string' && (existsSync(source) || isCached(source))
    if (isOnDisk || this.used.has(defaultModel)) this.resume()
    else if (!this.queue) this.start(this.usual, true)
  }

  /** Calls to an endpoint may be paid for, so they wait until this tab has been opened. */
  sampleAheadIfUsing(model: string): void {
    this.used.add(model)
    const isEndpoint = typeof this.shell.workbench.config.models[model] === 'object'
    if (this.models.includes(model) && (this.queue || !isEndpoint)) this.resume()
  }

  resume(): void {
    if (this.check) return
    if (!this.queue) this.start(this.usual)
    else if (this.queue.isPaused) this.queue.retry()
  }

  /** Puts the question that paid calls are waiting on, if there is one. */
  ask(): void {
    const text = this.consent.question
    if (!text) return
    const agree = this.consent.answer()
    const onYes = () => {
      agree()
      this.retry()
    }
    this.lastQuestion = text
    this.shell.ask(text, 'pay for them', onYes)
    this.shell.host.changed()
  }

  retry(): void {
    if (this.queue?.error) this.queue.retry()
    this.scoring.opinions?.retry()
  }

  compare(model: string, other: string, environment = this.queue?.subject.environment): void {
    this.start({ environment: environment ?? this.usual.environment, models: [model, other] })
    this.shell.show('review')
  }

  openForm(): void {
    const start = (subject: Subject) => {
      if (!this.hasUnchecked(subject.data)) return this.start(subject)
      this.check = new QuestionCheck(this.shell, subject.data)
    }
    this.shell.openForm(reviewForm(this.shell.workbench, this.queue?.subject ?? {}, start))
  }

  vote(verdict: Verdict, saying: string): void {
    this.queue?.vote(verdict, this.note)
    this.shell.say(`Your last vote is saved${this.note ? ' with its note' : ''}: ${saying}.`)
    this.rewind()
  }

  skip(): void {
    if (this.note) this.shell.say('Skipped. A note is kept only with a vote.')
    this.queue?.skip()
    this.rewind()
  }

  undo(): void {
    const { current, lastVote } = this.queue ?? {}
    if (!lastVote || !this.queue?.undo()) return
    const undone = `Vote undone (${VERDICTS[lastVote.verdict]}).`
    if (this.queue.current === current) {
      this.shell.say(`${undone} Its pair is dropped, since the tally gave its sides away.`)
      return
    }
    this.rewind()
    this.note = lastVote.note ?? ''
    this.shell.say(`${undone} This is its pair again.`)
  }

  async toggleDiff(): Promise<void> {
    this.showsDiff = this.view === 'agreement' || !this.showsDiff
    this.view = 'pair'
    this.diff ??= (await import('../text/diff.ts')).diffLines
    this.shell.host.changed()
  }

  toggleAgreement(): void {
    this.view = this.view === 'pair' ? 'agreement' : 'pair'
  }

  writeNote(): void {
    const onLastVote = !this.queue?.current || this.view !== 'pair'
    const editor = new Editor()
    editor.set(this.noteOn(onLastVote))
    this.shell.mode = { kind: 'note', editor, onLastVote }
  }

  /** Switches the note between the current pair and the last vote, keeping what has been typed. */
  moveNote(): void {
    const { mode } = this.shell
    if (mode?.kind !== 'note') return
    if (mode.editor.text === this.noteOn(mode.onLastVote)) mode.editor.set(this.noteOn(!mode.onLastVote))
    mode.onLastVote = !mode.onLastVote
  }

  keepNote(): void {
    const { mode } = this.shell
    if (mode?.kind !== 'note') return
    const text = mode.editor.text.trim()
    if (mode.onLastVote) this.queue?.noteLastVote(text)
    else this.note = text
    this.shell.mode = undefined
    if (text) this.shell.say(mode.onLastVote ? 'The note is saved on your last vote.' : 'Vote to save the note.')
  }

  /** There is no list here, so every move comes this way. */
  moveInDetail(move: Move): void {
    if (this.view === 'pair' && this.focus === 'list') this.promptFromEnd = false
    const inPair = this.focus === 'list' ? this.promptScroll : this.answerScroll
    ;(this.view === 'pair' ? inPair : this.agreementScroll).move(move)
  }

  close(): void {
    clearInterval(this.polling)
    this.queue?.close()
    this.scoring.close()
  }

  /** A dataset of any other kind is told by its first row. */
  private hasUnchecked(data?: string): data is string {
    const { workspace } = this.shell.workbench
    if (!data || !storedNames(workspace).includes(data)) return false
    for (const row of new StoredDataset(workspace, data).bareRows()) {
      if (isUnchecked(row)) return true
      if (!Object(row).data?.documents) break
    }
    return false
  }

  private get usual(): Subject {
    return { environment: defaultEnvironment(this.shell.workbench.plugins), models: this.models }
  }

  private start(subject: Subject, isPaused = false): void {
    const queue = new ReviewQueue(this.workbench, subject, isPaused, this.consent)
    this.queue?.close()
    this.queue = queue
    this.check = undefined
    this.view = 'pair'
    this.rewind()
    queue.subscribe(() => {
      if (queue.error) this.shell.activity = undefined
      this.scoring.follow()
      this.shell.host.changed()
    })
    queue.orderBy(this.scoring.opinions)
  }

  private askIfNew(): void {
    const { place, mode } = this.shell
    if (place === 'review' && !mode && this.consent.question !== this.lastQuestion) this.ask()
  }

  private poll(): void {
    const { tabName, backlog, workbench, host } = this.shell
    if (tabName !== 'review' || !backlog.hasStores) return
    this.askIfNew()
    this.queue?.refresh(true)
    const { version } = workbench.workspace.feedback
    if (version !== this.version) host.changed()
    this.version = version
  }

  private noteOn(lastVote: boolean): string {
    return lastVote ? (this.queue?.lastVote?.note ?? '') : this.note
  }

  private rewind(): void {
    this.answerScroll.move('first')
    this.promptFromEnd = true
    this.note = ''
  }
}
