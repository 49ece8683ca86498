import { Editor } from '../kit/editor.ts'
import type { Command } from '../shell/command.ts'
import type { Mode } from '../shell/shell.ts'
import { type Key, UnmarkedPastes, withWheel } from '../terminal/keys.ts'
import type { App } from './app.ts'
import { commandFor, press } from './dispatch.ts'

/** A letter that `waits` is a command if no other follows it within this long. */
const WAIT_MILLISECONDS = 350
/** Characters with no pause this long between them are one burst. */
export const PAUSE_MILLISECONDS = 700
/** One character that nothing follows for this long was a slip of the finger. */
const SLIP_MILLISECONDS = 2000
/** What may follow a word's first letter. */
const IN_WORD = /^[\p{L}' ]$/u

/** Characters that came one after another outside any text box. They may be commands, or the start of a sentence. */
interface Burst {
  text: string
  /** What had the keys before it. */
  mode?: Mode
  /** One of its commands could not run. */
  hasBlocked?: boolean
  /** For each step, what takes it back. */
  back: (() => void)[]
}

/**
 * Keeps typing from being taken for commands. A text box keeps the keys until the user leaves it. Outside one, a
 * character that is no command shows that they are typing: what its burst did is taken back, and the rest of the
 * line is only collected, however slowly it comes.
 */
export class Keyboard {
  private readonly pastes = new UnmarkedPastes()
  private burst?: Burst
  private waiting?: Key
  private timer?: NodeJS.Timeout
  private beforeLastKey?: Mode
  private isClosed = false

  constructor(private readonly app: App) {}

  /** Handles keys that arrived together. */
  take(arrived: Key[]): void {
    const { app } = this
    const keys = withWheel(arrived)
    clearTimeout(this.timer)
    const lastInnerEnter = keys.slice(0, -1).findLastIndex(({ name }) => name === 'enter')
    for (let index = 0; index < keys.length && !this.isClosed; ) {
      // In a one-line box, Tab and a first Enter are keys that a slow link may well have merged with text.
      const hasLines = this.isInBox && keys[index].text !== undefined && index < lastInnerEnter
      const paste = app.stray || app.mode?.kind === 'message' || hasLines ? this.pastes.find(keys, index) : undefined
      const key = paste?.key ?? keys[index]
      index = paste?.end ?? index + 1
      this.handle(key, () => keys.slice(index))
    }
    this.after(WAIT_MILLISECONDS, () => {
      if (!(this.waiting && commandFor(app, this.waiting)?.spends)) this.runWaiting()
      this.after(PAUSE_MILLISECONDS - WAIT_MILLISECONDS, () => {
        this.pause()
        if (app.stray?.text.length === 1) this.after(SLIP_MILLISECONDS - PAUSE_MILLISECONDS, () => this.forgetSlip())
      })
    })
  }

  /** The user has stopped pressing keys. */
  pause(): void {
    this.runWaiting()
    this.burst = undefined
    this.pastes.end()
  }

  close(): void {
    this.isClosed = true
  }

  private handle(key: Key, later: () => Key[]): void {
    const { app, waiting, beforeLastKey } = this
    // Its first byte was taken for Esc, which has left the box.
    if (key.isLate && beforeLastKey && 'editor' in beforeLastKey) app.mode = beforeLastKey
    const isWord = waiting && this.continuesWord(key)
    if (!isWord) this.runWaiting()
    if (this.isClosed) return
    this.beforeLastKey = app.mode

    const command = commandFor(app, key)
    if (isWord || this.isTyping(key, command, later)) this.collect(key)
    else if (key.text === key.name && !app.stray && !this.isInBox) this.extendBurst(key, command)
    else {
      this.burst = undefined
      press(app, key)
    }
  }

  private extendBurst(key: Key, command?: Command<App>): void {
    const { app } = this
    this.burst ??= { text: '', mode: app.mode, back: [] }
    this.burst.text += key.text
    this.burst.back.push(bookmark(app))
    const canRun = !command?.blocked?.(app)
    this.burst.hasBlocked ||= !canRun
    if (command?.waits && canRun) this.waiting = key
    else press(app, key)
    if (command?.takeBack && canRun && !app.notice?.isError) this.burst.back.push(() => command.takeBack?.(app))
  }

  /** A form that this burst opened does not count as a text box yet, since the letter that opened it may have been part of a word. */
  private get isInBox(): boolean {
    const { mode } = this.app
    if (mode?.kind === 'form') return mode.takesText && (!this.burst || this.burst.mode === mode)
    return mode !== undefined && 'editor' in mode
  }

  /** One letter again and again, as in undoing twice, is no word. */
  private continuesWord({ name }: Key): boolean {
    if (name === 'enter') return this.mayBeWord
    return IN_WORD.test(name) && this.burst?.text.replaceAll(name, '') !== ''
  }

  private get mayBeWord(): boolean {
    return /\p{L}.|.\p{L}/u.test(this.burst?.text ?? '')
  }

  private isTyping(key: Key, command: Command<App> | undefined, later: () => Key[]): boolean {
    const { app, burst } = this
    const { mode } = app
    if (app.stray || this.isInBox) return false
    if (mode?.kind === 'form') {
      if (key.text !== undefined) return !mode.takesText || Boolean(mode.field.closed) || key.name === ' '
      if (key.name !== 'enter' || !burst) return false
      const isChoice = !mode.pristine && mode.field.choices?.includes(mode.editor.text)
      return !isChoice && /^[^/\\]*\p{L}[^/\\]+$/u.test(burst.text)
    }
    // A word can be all commands, as "bad" is in Review.
    if (key.text === undefined)
      return key.name === 'enter' && (!command || Boolean(burst?.hasBlocked)) && this.mayBeWord
    if (command?.opensBox) return IN_WORD.test(key.name) && /\p{L}$/u.test(burst?.text ?? '')
    return !command || (command.takeBack !== undefined && this.startsWords(later()))
  }

  /** Whether keys that have already arrived are words, so that not even for a moment is a vote stored. */
  private startsWords(keys: Key[]): boolean {
    for (const key of keys) {
      const command = commandFor(this.app, key)
      if (key.text === undefined || command?.opensBox) break
      if (!command && IN_WORD.test(key.name)) return true
    }
    return false
  }

  private collect({ text = '' }: Key): void {
    const { app, burst } = this
    this.burst = this.waiting = app.notice = undefined
    app.stray = new Editor(true)
    for (const step of burst?.back.reverse() ?? []) app.attempt(step)
    app.attempt(() => app.stray?.insert((burst?.text ?? '') + text))
  }

  private runWaiting(): void {
    const { waiting, app } = this
    if (!waiting) return
    this.waiting = undefined
    if (this.burst) this.burst.back = []
    press(app, waiting)
    app.host.changed()
  }

  private forgetSlip(): void {
    this.app.stray = undefined
    this.app.host.changed()
  }

  /** Keys that came during a slow frame are read first. */
  private after(milliseconds: number, action: () => void): void {
    const timer = setTimeout(() => setImmediate(() => this.timer === timer && !this.isClosed && action()), milliseconds)
    this.timer = timer.unref()
  }
}

/** What brings the user back to where they are now. */
function bookmark(app: App): () => void {
  const { mode, tabName, sessions } = app
  const [pages, session, { focus }] = [[...app.pages], sessions.list.selected, sessions]
  return () => {
    if (app.mode !== mode && app.mode && 'close' in app.mode) app.mode.close()
    Object.assign(app, { mode, tabName })
    app.pages.splice(0, Infinity, ...pages)
    if (session) sessions.list.select(session.id)
    sessions.focus = focus
  }
}
