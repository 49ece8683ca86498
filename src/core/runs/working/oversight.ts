/** What the worker does for any trainer between its steps: the audit of its rewards, live feedback and diagnosis. */
import { auditAtStart } from '../../audit/at-start.ts'
import type { Stand } from '../../audit/audit.ts'
import type { Progress } from '../../contracts/index.ts'
import type { Workbench } from '../../workbench.ts'
import { Diagnoser } from '../diagnosis/diagnoser.ts'
import type { RunFolder } from '../folder.ts'
import { standOf } from '../job.ts'
import { LiveFeedback } from '../live/feedback.ts'
import { teachableOf } from '../live/teachable.ts'
import { RunWatcher } from '../watch.ts'

export class Oversight {
  readonly stand?: Stand
  private readonly live?: LiveFeedback
  private readonly diagnoser: Diagnoser
  /** The run's `audit` option, until its first step is over. */
  private audit: unknown

  constructor(
    private readonly workbench: Workbench,
    private readonly folder: RunFolder,
    resumedAt = 0,
  ) {
    const { workspace } = workbench
    const spec = folder.spec()
    const teachable = teachableOf(workbench, spec)
    this.live = teachable && new LiveFeedback(workspace, folder, teachable, resumedAt)
    this.stand = standOf(workbench, spec, this.live?.standIn)
    this.diagnoser = new Diagnoser(spec.options, resumedAt > 0 ? new RunWatcher(workspace, spec.name).view : undefined)
    this.audit = resumedAt === 0 && spec.options.audit
  }

  /** Returns metrics to log with the step. */
  async between(progress: Progress): Promise<Record<string, number> | undefined> {
    const { stand, audit } = this
    if (!stand) return undefined
    this.audit = undefined
    if (progress.samples && (audit === 'auto' || audit === 'always')) {
      const text = await auditAtStart(this.workbench, stand, progress.samples, audit)
      if (text) this.folder.record({ type: 'note', text })
    }
    return this.live?.after(progress, stand.role)
  }

  diagnose(progress: Progress): void {
    const diagnoses = this.diagnoser.after(progress)
    if (diagnoses) this.folder.record({ type: 'diagnoses', step: progress.step, diagnoses })
  }

  checkpointed(): void {
    this.live?.checkpointed()
  }
}
