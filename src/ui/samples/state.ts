import { type Sample, samplesNear, sessionOf } from '../../core/app/runs/logs/samples.ts'
import { rateTurn } from '../../core/app/sessions/rate.ts'
import { UserError } from '../../core/base/errors.ts'
import type { Turn } from '../../core/contracts/index.ts'
import { turnsOf } from '../../core/contracts/journal.ts'
import type { Rating, Scale } from '../../core/store/feedback.ts'
import { RunFolder } from '../../core/store/runs/folder.ts'
import type { RunSpec } from '../../core/store/runs/spec.ts'
import type { SessionRecord } from '../../core/store/sessions.ts'
import type { Move } from '../kit/scroll.ts'
import { Selection } from '../kit/selection.ts'
import { TranscriptCursor } from '../kit/transcript-cursor.ts'
import type { Copied, Page, Shell, Tab } from '../shell/shell.ts'
import { noSamplesText } from '../text/runs.ts'
import { ratingName } from '../text/transcript.ts'

export interface ShownSample {
  sample: Sample
  record: SessionRecord
  cursor: TranscriptCursor
}

/** One step's samples, to read and to rate. */
export class SamplesPage implements Page {
  readonly place = 'samples'
  readonly list = new Selection<ShownSample>(
    ({ record }) => record.id,
    ({ record }) => [record.task.prompt, ...turnsOf(record).map(({ message }) => message.content)].join(' '),
  )
  focus: Tab['focus'] = 'list'
  step = 0

  constructor(
    readonly shell: Shell,
    readonly spec: RunSpec,
    /** The chart's cursor follows the step that is shown. */
    private readonly chart: { cursor?: number },
    wanted = Infinity,
  ) {
    this.load(wanted)
    if (Number.isFinite(wanted) && wanted !== this.step)
      shell.say(`Step ${wanted} has no samples. These are of step ${this.step}.`)
  }

  get reply(): Turn | undefined {
    const { selected } = this.list
    return selected?.cursor.replyIn(selected.record)
  }

  get copied(): Copied {
    return ['the reply', this.reply?.message.content]
  }

  /** The rating on a sample's selected reply. */
  ratingOf(shown = this.list.selected): Rating | undefined {
    const reply = shown?.cursor.replyIn(shown.record)
    return shown && reply && this.shell.backlog.ratingsIn(shown.record)?.(reply.id)
  }

  moveInDetail(move: Move): void {
    this.list.selected?.cursor.move(move)
  }

  /** Goes to the next step that has samples, and takes the chart's cursor along. The run may have added some. */
  turn(direction: 1 | -1): void {
    const step = samplesNear(this.folder, this.step)?.[direction > 0 ? 'next' : 'previous']
    if (step === undefined) this.shell.say(`No ${direction > 0 ? 'later' : 'earlier'} step has samples.`)
    else this.chart.cursor = this.load(step)
  }

  rate(scale: Scale, value: number): void {
    const { reply, list, shell } = this
    if (reply && list.selected) rateTurn(shell.workbench.workspace, list.selected.record, reply, scale, value)
  }

  undo(): void {
    const { list, shell } = this
    const rating = this.ratingOf()
    if (!rating) return
    shell.workbench.workspace.feedback.undo(rating.id)
    shell.say(`Your ${ratingName(rating)} of sample ${list.index + 1} is undone.`)
  }

  private get folder(): RunFolder {
    return new RunFolder(this.shell.workbench.workspace, this.spec.name)
  }

  /** Lists the samples of the step nearest to `wanted`, and returns that step. */
  private load(wanted: number): number {
    const found = samplesNear(this.folder, wanted)
    if (!found) throw new UserError(noSamplesText(this.spec))
    this.step = found.step
    this.list.items = found.samples.map((sample) => ({
      sample,
      record: sessionOf(this.spec, sample),
      cursor: new TranscriptCursor(),
    }))
    return found.step
  }
}
