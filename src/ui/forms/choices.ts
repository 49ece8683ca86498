import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { codeOf } from '../../core/base/errors.ts'
import { resolvePath } from '../../core/base/paths.ts'
import { clamp, Scroll } from '../kit/scroll.ts'
import type { Field } from './form.ts'

const MOST_PATHS = 200

/** A field's choices, and the files, that fit what has been typed. */
export class ChoiceList {
  readonly scroll = new Scroll()
  readonly options: string[]
  readonly isShown: boolean
  /** It was opened by key, so Enter chooses from it for as long as anything matches. */
  readonly isAsked: boolean
  /** Where any text will do, none is marked at first, so that Enter takes the text as it is. */
  marked: number
  /** The values before the one that is being typed. */
  private readonly earlier: string
  private readonly isFolder: boolean

  /** With `current`, it was opened to look through, and that one is marked. */
  constructor({ choices = [], closed, isPath, separator }: Field, typed: string, current?: string) {
    const last = typed.slice(separator ? typed.lastIndexOf(separator) + 1 : 0).trimStart()
    const placeIn = (choice: string) => choice.toLowerCase().indexOf(last.toLowerCase())
    const rankOf = (choice: string) => (choice === last ? -1 : Math.min(1, placeIn(choice)))
    const fitting = choices.filter((choice) => placeIn(choice) >= 0).sort((a, b) => rankOf(a) - rankOf(b))
    this.earlier = typed.slice(0, typed.length - last.length)
    this.options = [...new Set([...fitting, ...(isPath ? pathsFrom(last) : [])])]
    const isAsked = current !== undefined && (typed === '' || this.options.length > 0)
    this.isAsked = isAsked
    this.isFolder = this.options.includes(`${last}/`)
    this.marked = closed || isAsked ? Math.max(0, this.options.indexOf(current ?? last)) : -1
    this.isShown = closed || isAsked || (last !== '' && this.options.length > 0 && !this.options.includes(last))
  }

  get completed(): string | undefined {
    const option = this.options[Math.max(0, this.marked)]
    return option === undefined ? undefined : this.earlier + option
  }

  /** Returns false if the move is meant for the form: up from the typed text, or on from a folder that is typed out. */
  move(by: 1 | -1): boolean {
    if (this.marked < 0 && (by < 0 || this.isFolder)) return false
    this.marked = clamp(this.marked + by, 0, this.options.length - 1)
    return true
  }
}

/** A folder ends in a slash. Hidden files come only after a dot. */
function pathsFrom(typed: string): string[] {
  const before = typed.slice(0, typed.lastIndexOf('/') + 1)
  const [folder, start] = [resolvePath(before || '.'), typed.slice(before.length).toLowerCase()]
  const isFolder = (name: string) => statSync(join(folder, name), { throwIfNoEntry: false })?.isDirectory()
  try {
    return readdirSync(folder)
      .filter((name) => name.toLowerCase().startsWith(start) && (start !== '' || !name.startsWith('.')))
      .slice(0, MOST_PATHS)
      .map((name) => before + name + (isFolder(name) ? '/' : ''))
  } catch (error) {
    if (codeOf(error)) return []
    throw error
  }
}
