import { existsSync } from 'node:fs'
import { isCached } from '../../core/models/hub/repository.ts'
import { ReviewQueue } from '../../core/review/queue.ts'
import type { Verdict } from '../../core/store/feedback.ts'
import type { App, Tab } from './app.ts'
import { defaultEnvironment, environmentField, environmentsOf, hasChatRole, modelField, required } from './choices.ts'
import { type Move, Scroll } from './scroll.ts'

export class ReviewTab implements Tab {
  queue?: ReviewQueue
  models: [string, string]
  /** Both answers scroll together. */
  readonly answerScroll = new Scroll()
  readonly promptScroll = new Scroll()
  /** Here the list is the prompt, and the detail is the answers. */
  focus: Tab['focus'] = 'detail'
  /** A long prompt opens at its end, where the question is. */
  promptFromEnd = true
  undoable = 0
  private environment?: string

  constructor(private readonly app: App) {
    const { defaultModel } = app.workbench.config
    this.models = [defaultModel, defaultModel]
  }

  /** Merely looking at this tab starts neither a download nor calls to an endpoint. */
  enter(): void {
    const { defaultModel, models } = this.app.workbench.config
    const source = models[defaultModel] ?? defaultModel
    if (!this.queue && typeof source === 'string' && (existsSync(source) || isCached(source))) this.start()
  }

  sampleAheadIfUsing(model: string): void {
    if (!this.queue && this.models.includes(model)) this.start()
  }

  start(models = this.models, environment = this.environment ?? defaultEnvironment(this.app.workbench)): void {
    const queue = new ReviewQueue(this.app.workbench, { environment, models })
    this.close()
    Object.assign(this, { queue, models, environment, undoable: 0 })
    this.rewind()
    queue.subscribe(() => {
      if (queue.error) this.app.activity = undefined
      this.app.host.changed()
    })
  }

  compare(model: string, other: string, environment?: string): void {
    this.start([model, other], environment)
    this.app.show('review')
  }

  openForm(): void {
    const { workbench } = this.app
    const environments = environmentsOf(workbench).filter(hasChatRole)
    const models = [modelField(workbench, 'model', this.models[0]), modelField(workbench, 'against', this.models[1])]
    this.app.openForm({
      title: 'Models to compare',
      verb: 'compare',
      fields: (changed) => [...models, environmentField(environments, changed.environment ?? this.environment)],
      submit: ({ model, against, environment }) =>
        this.compare(required(model, 'a model'), required(against, 'a model to set against it'), environment),
    })
  }

  vote(verdict: Verdict, saying: string): void {
    this.queue?.vote(verdict)
    this.undoable++
    this.rewind()
    this.app.say(`Your last vote is saved: ${saying}.`)
  }

  skip(): void {
    this.queue?.skip()
    this.rewind()
  }

  undo(): void {
    const shown = this.queue?.current
    if (!this.queue?.undo()) return
    this.undoable--
    this.rewind()
    const isBack = this.queue.current !== shown
    this.app.say(
      isBack
        ? 'Vote undone. This is its pair again.'
        : 'Vote undone. Its pair is dropped, since the tally gave its sides away.',
    )
  }

  move(move: Move): void {
    if (this.focus === 'list') this.promptFromEnd = false
    const scroll = this.focus === 'list' ? this.promptScroll : this.answerScroll
    scroll.move(move)
  }

  close(): void {
    this.queue?.close()
  }

  private rewind(): void {
    this.answerScroll.move('first')
    this.promptFromEnd = true
  }
}
