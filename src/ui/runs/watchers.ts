import { type RunView, RunWatcher } from '../../core/app/runs/logs/watch.ts'
import { listRuns } from '../../core/store/runs/folder.ts'
import type { Shell } from '../shell/shell.ts'
import type { RunsTab } from './state.ts'

/** Keeps the list of runs up with their logs, and says when one ends. */
export class RunWatchers {
  private readonly watchers = new Map<string, RunWatcher>()
  /** A damaged run is reported once, and the others are still shown. */
  private readonly unreadable = new Set<string>()

  constructor(
    private readonly shell: Shell,
    private readonly tab: Pick<RunsTab, 'list' | 'overlay'>,
  ) {}

  /** Reads a little more of a long log, the selected run's first, and returns whether there was one. */
  readSlice(): boolean {
    const { selected, items } = this.tab.list
    const run = [selected, ...items].find((each) => each && this.isBehind(each.name))
    if (run) this.tryToFollow(run.name)
    return run !== undefined
  }

  /** Reads what the runs have written since last time, and returns whether there was anything. */
  refresh(): boolean {
    const { workspace } = this.shell.workbench
    const { list, overlay } = this.tab
    const names = listRuns(workspace)
    let changed = false
    for (const name of this.watchers.keys()) if (!names.includes(name)) changed = this.watchers.delete(name)
    for (const name of overlay.marked) if (!names.includes(name)) overlay.marked.delete(name)
    for (const name of names) if (this.isBehind(name) || this.tryToFollow(name)) changed = true
    list.items = names.flatMap((name) => this.watchers.get(name)?.view ?? [])
    if (names.some((name) => this.isBehind(name))) this.shell.attempt(() => this.shell.backlog.work())
    return changed
  }

  private isBehind(name: string): boolean {
    return Boolean(this.watchers.get(name)?.isBehind) && !this.unreadable.has(name)
  }

  private tryToFollow(name: string): boolean {
    try {
      const changed = this.follow(name)
      this.unreadable.delete(name)
      return changed
    } catch (error) {
      if (this.unreadable.has(name)) return false
      this.unreadable.add(name)
      this.shell.complain(error)
      return true
    }
  }

  private follow(name: string): boolean {
    const watcher = this.watchers.get(name)
    if (!watcher) {
      this.watchers.set(name, new RunWatcher(this.shell.workbench.workspace, name, { light: true }))
      return true
    }
    const wasRunning = watcher.view.status === 'running' && watcher.view.reading === undefined
    const changed = watcher.refresh()
    if (wasRunning && watcher.view.status !== 'running') this.announce(watcher.view)
    return changed
  }

  private announce({ name, status, step }: RunView): void {
    const { shell } = this
    const news = `${name} ${status === 'stopped' ? `stopped at step ${step}` : ENDINGS[status]}.`
    if (shell.tabName === 'models') shell.tab.enter?.()
    shell.say(shell.tabName === 'runs' ? news : `${news} Press 3 to see it.`)
    if (status !== 'stopped') shell.host.notify(news)
  }
}

const ENDINGS = {
  done: 'has finished training',
  failed: 'has failed',
  lost: 'has lost its process',
  running: 'is training',
}
