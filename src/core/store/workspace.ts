import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { staysInside } from '../config/paths.ts'
import { UserError } from '../errors.ts'
import { FeedbackStore } from './feedback.ts'
import { readObject, writeWhole, writing } from './files.ts'
import { FORMAT_VERSION, refuseNewerFormat } from './format.ts'
import { OfferStore } from './offers.ts'
import { SessionStore } from './sessions.ts'

const VERSION_FILE = 'workspace.json'

/** The folder that holds a project's sessions, feedback, datasets and runs. Nothing is made until the first write. */
export class Workspace {
  readonly feedback: FeedbackStore
  readonly sessions: SessionStore
  readonly offers: OfferStore
  private slices = 0

  constructor(readonly root: string) {
    this.format()
    this.feedback = new FeedbackStore(this.path('feedback.jsonl'), () => this.ensure())
    this.sessions = new SessionStore(this.path('sessions.jsonl'), () => this.ensure())
    this.offers = new OfferStore(this.path('offers.jsonl'), () => this.ensure())
  }

  path(...parts: string[]): string {
    return pathIn(this.root, ...parts)
  }

  /** Makes the folder ready to be written to. A newer Reins may have been at it since it was opened. */
  ensure(): void {
    if (this.format() === FORMAT_VERSION) return
    // Keeps conversations and checkpoints out of git, unless the folder already holds the user's own files.
    writing(this.path(VERSION_FILE), () => {
      if (readdirSync(this.root).length === 0) writeWhole(this.path('.gitignore'), '*\n')
    })
    writeWhole(this.path(VERSION_FILE), `${JSON.stringify({ format: FORMAT_VERSION })}\n`)
  }

  /** Reads a little more of the sessions and the feedback, and returns the share of them that has been read. */
  readSlice(): number {
    this.slices++
    return (this.sessions.readSlice() + this.feedback.readSlice()) / 2
  }

  /** The first question to a store reads all of its file at once. This does that reading without holding the thread. */
  async readAhead(): Promise<void> {
    while (this.readSlice() < 1) {
      // While someone else is reading too, a key would have to wait for a slice of each.
      for (let seen = -1; seen !== this.slices; await nextTurn()) seen = this.slices
    }
  }

  /** The damaged lines that were left out of the sessions and the feedback. */
  problems(): string[] {
    return [...this.feedback.problems(), ...this.sessions.problems()]
  }

  /** That of the newest Reins that has written here, if any has. */
  private format(): number | undefined {
    const file = this.path(VERSION_FILE)
    if (!existsSync(file)) return undefined
    const format = readObject<{ format: unknown }>(file)?.format
    if (typeof format !== 'number')
      throw new UserError(`${file} cannot be read. Delete it and Reins will write it again.`)
    refuseNewerFormat(file, format)
    return format
  }
}

/** Every path in a workspace is made here, so no name leads out of it, whether it was typed or read from a file. */
export function pathIn(root: string, ...parts: string[]): string {
  const stray = parts.find((part) => !staysInside(part))
  if (stray !== undefined)
    throw new UserError(`${JSON.stringify(stray)} names nothing in the workspace. Check the name.`)
  return join(root, ...parts)
}

/** Names become file names, so they must not be able to reach outside the workspace. */
export function checkName(kind: string, name: string): void {
  if (!/^[\p{L}\p{N}][\p{L}\p{N}._-]{0,79}$/u.test(name)) {
    throw new UserError(
      `${JSON.stringify(name)} cannot name a ${kind}. Use up to 80 letters, digits, ".", "_" and "-", starting with a letter or a digit.`,
    )
  }
}
