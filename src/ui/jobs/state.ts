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
    const job = this.list.selected
    // A server's address and key wrap on the screen, so they cannot be taken from there.
    const variables = job?.status === 'running' ? job.notes.filter((note) => note.startsWith('export ')) : []
    return variables.length > 0 ? ['the variables', variables.join('\n')] : ['the results', job?.text(COPIED_WIDTH)]
  }
}
