import { readFileSync, statSync } from 'node:fs'
import { basename, extname } from 'node:path'
import { type ConfigEdit, ensureConfig } from '../../core/app/config/edit.ts'
import { findConfig } from '../../core/app/config/trust.ts'
import { messageOf, UserError } from '../../core/base/errors.ts'
import { writeWhole } from '../../core/base/files.ts'
import { money } from '../../core/store/spend.ts'
import type { Shell } from './shell.ts'

/** Keeps the workbench up with the config, whoever edits it. */
export class ConfigFile {
  private stamp: string
  private isEditing = false
  private loading: Promise<unknown> = Promise.resolve()

  constructor(
    private readonly shell: Shell,
    private readonly onLoad: () => void,
  ) {
    this.stamp = this.currentStamp()
  }

  get isStale(): boolean {
    return !this.isEditing && this.stamp !== this.currentStamp()
  }

  /** After an edit from outside. */
  async follow(): Promise<void> {
    const { meter } = this.shell.workbench
    const was = meter.cap
    await this.reload()
    const cap = meter.cap === undefined ? ' Spending has no cap now.' : ` The cap is now ${money(meter.cap)}.`
    this.shell.say(`The config has changed, and is now in use.${meter.cap === was ? '' : cap}`)
  }

  /** If the config cannot be read, the one in use stays. */
  async reload(): Promise<void> {
    this.stamp = this.currentStamp()
    const { workbench } = this.shell
    this.loading = Promise.allSettled([this.loading]).then(() => {
      // A checkout, or an editor that is halfway through saving, must not lift the cost cap.
      const { file } = workbench.config
      if (file && !statSync(file, { throwIfNoEntry: false })?.size) throw new UserError(`${file} is empty or gone.`)
      return workbench.reload()
    })
    await this.loading.catch((error) => {
      throw new UserError(`${messageOf(error)} The config stays as it was until that is mended.`)
    })
    this.onLoad()
  }

  /** Makes an edit, and shows the lines that it changed. */
  async change(edit: (file: string) => Promise<ConfigEdit>): Promise<void> {
    this.isEditing = true
    const editing = Promise.resolve().then(() => edit(ensureConfig(this.shell.workbench.config)))
    const { file, before, after } = await editing.finally(() => (this.isEditing = false))
    await this.reload()
    const [was, is] = [before, after].map((text) =>
      text.split('\n').map((line) =>
        line
          .trim()
          .replace(/,$|^\{\}$/, '')
          .replace(/\s+/g, ' '),
      ),
    )
    const only = (lines: string[], others: string[]) => lines.filter((line) => line && !others.includes(line)).join(' ')
    const [added, removed] = [only(is, was), only(was, is)]
    const what = added ? `Wrote to ${basename(file)}: ${added}` : `Removed from ${basename(file)}: ${removed}`
    this.shell.say(before === after ? 'Nothing has changed.' : what)
  }

  async editOutside(): Promise<void> {
    const file = ensureConfig(this.shell.workbench.config)
    // As bytes, so that nothing in the user's own text is masked as a key.
    writeWhole(file, Buffer.from(this.shell.host.edit(readFileSync(file, 'utf8').trimEnd(), extname(file))))
    await this.follow()
  }

  private currentStamp(): string {
    const file = this.shell.workbench.config.file ?? this.found()
    const { mtimeMs, size } = (file && statSync(file, { throwIfNoEntry: false })) || {}
    return `${file} ${mtimeMs} ${size}`
  }

  /** One that may not be run is no reason to reload. */
  private found(): string | undefined {
    try {
      return findConfig(process.cwd())
    } catch (error) {
      if (!(error instanceof UserError)) throw error
    }
  }
}
