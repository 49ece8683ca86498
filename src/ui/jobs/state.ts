import { Selection } from '../kit/selection.ts'
import type { Job } from '../shell/jobs.ts'
import type { Copied, Page, Shell } from '../shell/shell.ts'

const COPIED_WIDTH = 120

/** The commands that have been started from this window, with their progress and what they printed. */
export class JobsPage implements Page {
  readonly place = 'jobs'
  focus: Page['focus'] = 'list'
  private readonly jobs = new Selection<Job>(
    ({ id }) => String(id),
    ({ title }) => title,
  )

  constructor(readonly shell: Shell) {}

  get list(): Selection<Job> {
    this.jobs.items = this.shell.jobs.all
    return this.jobs
  }

  get copied(): Copied {
    return ['the results', this.list.selected?.text(COPIED_WIDTH)]
  }
}
