import { setTimeout as sleep } from 'node:timers/promises'
import type { Activity } from '../../core/base/activity.ts'
import { messageOf } from '../../core/base/errors.ts'
import { Child } from '../../core/base/rpc.ts'
import type { Output } from '../cli/command.ts'
import type { JobListener, JobOrder } from '../cli/job.ts'
import type { Shell } from './shell.ts'

/** A command of the command line, run in a process of its own so that the screen never waits for it. */
export interface Job {
  id: number
  title: string
  args: string[]
  status: 'running' | 'done' | 'failed' | 'stopped'
  startedAt: number
  notes: string[]
  progress?: Activity
  /** What it printed, or why it failed. */
  text(width: number): string
  /** Resolves once it has ended, however that was. */
  ended: Promise<Output | undefined>
  stop(): void
}

export interface JobRequest {
  title: string
  args: string[]
  /** In place of the command's own text. */
  textOf?(json: never, width: number): string
  /** Takes the place of showing that text. */
  onDone?(json: never): void
}

/** Most bad input is refused within this long, while the form is still there to mend it in. */
const CHECKING_MILLISECONDS = 2500
/** After this long, the user may have looked away. */
const LONG_MILLISECONDS = 10_000
const MOST_NOTES = 200
const MARGINS = 4

export class Jobs {
  /** Newest first. */
  all: Job[] = []

  constructor(private readonly shell: Shell) {}

  get running(): Job[] {
    return this.all.filter(({ status }) => status === 'running')
  }

  /** Starts it, and tells of its end when that comes. */
  begin(request: JobRequest): void {
    this.tellOf(this.launch(request), request, this.shell.place)
  }

  /** For a form, which stays open if the command is refused at once, since that then throws. */
  async start(request: JobRequest): Promise<void> {
    const { shell } = this
    const { place, mode } = shell
    const job = this.launch(request)
    const output = await Promise.race([job.ended, sleep(CHECKING_MILLISECONDS, undefined, { ref: false })])
    if (job.status === 'failed' && !output) {
      this.all = this.all.filter((each) => each !== job)
      throw new Error(job.text(0))
    }
    if (shell.mode === mode) shell.mode = undefined
    this.tellOf(job, request, place)
  }

  /** `place` is where the user was when they started it. */
  private tellOf(job: Job, { onDone }: JobRequest, place: Shell['place']): void {
    const { shell } = this
    shell.attempt(async () => {
      const output = await job.ended
      const { title, status, notes, startedAt } = job
      const news = `${title}: ${status === 'done' ? 'finished' : status}.`
      const wasLong = Date.now() - startedAt > LONG_MILLISECONDS
      if (wasLong && status !== 'stopped') shell.host.notify(news)
      shell.tab.enter?.()
      // Results must not take the keys from someone who is typing or voting.
      const isWaiting = shell.place === place && !shell.mode && !(wasLong && ['sessions', 'review'].includes(place))
      const text = (width: number) => [job.text(width), ...(notes.length > 0 ? ['', ...notes] : [])].join('\n')
      if (status === 'failed' && !output) shell.complain(new Error(`${news} ${job.text(0)}`))
      else if (!output || shell.place === 'jobs') shell.say(news)
      else if (isWaiting && onDone && status !== 'failed') onDone(output.json as never)
      else if (notes.length === 0 && !output.text.includes('\n')) shell.say(output.text)
      else if (isWaiting) shell.showResults(title, text)
      else shell.say(`${news} Press J to see it.`)
    })
  }

  private launch({ title, args, textOf }: JobRequest): Job {
    const { workbench, host } = this.shell
    const { workspace, config, namedEngine, namedPrecision, seed, maxCost, meter } = workbench
    const flags = {
      workspace: workspace.root,
      config: config.isNamed && config.file,
      engine: namedEngine,
      precision: namedPrecision,
      seed: seed || undefined,
      'max-cost': maxCost,
    }
    const columns = (process.stdout.columns || 80) - MARGINS
    const order: JobOrder = { args: [...flagsFor(flags), ...args], columns, account: meter.account?.name }
    function update(news: Partial<Job>): void {
      Object.assign(job, news)
      host.changed()
    }
    const child = new Child<{ result(): Output | undefined }>({
      program: 'job',
      argument: JSON.stringify(order),
      detached: true,
      functions: {
        onNote: (text) => update({ notes: [...job.notes.slice(-MOST_NOTES), text] }),
        onProgress: (progress) => update({ progress }),
      } satisfies JobListener,
      whenDead: (cause) => `Its process ${cause}.`,
    })
    let isStopping = false
    async function follow(): Promise<Output | undefined> {
      try {
        const output = await child.call('result')
        const text = (width: number) => (output && textOf?.(output.json as never, width)) ?? output?.text ?? ''
        update({ status: isStopping ? 'stopped' : output?.exitCode ? 'failed' : 'done', text, progress: undefined })
        return output
      } catch (error) {
        const text = isStopping ? '' : messageOf(error).replace(/^error: /, '')
        update({ status: isStopping ? 'stopped' : 'failed', text: () => text, progress: undefined })
      } finally {
        if (child.process.connected) child.process.disconnect()
      }
    }
    function stop(): void {
      isStopping = true
      child.process.kill('SIGINT')
    }
    const job: Job = {
      id: (this.all[0]?.id ?? 0) + 1,
      title,
      args,
      status: 'running',
      startedAt: Date.now(),
      notes: [],
      text: () => '',
      ended: follow(),
      stop,
    }
    this.all = [job, ...this.all]
    return job
  }
}

type FlagValue = string | number | boolean | undefined

/** `true` gives a bare flag, a list repeats it, and an empty value gives none. */
export function flagsFor(flags: Record<string, FlagValue | FlagValue[]>): string[] {
  return Object.entries(flags).flatMap(([name, values]) =>
    [values].flat().flatMap((value) => {
      if (value === undefined || value === false || value === '') return []
      return value === true ? `--${name}` : `--${name}=${value}`
    }),
  )
}
