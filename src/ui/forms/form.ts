import { messageOf } from '../../core/base/errors.ts'
import { Editor } from '../kit/editor.ts'
import { clamp, Scroll } from '../kit/scroll.ts'

export interface Field {
  name: string
  /** Shown in place of `name`. */
  label?: string
  help: string
  initial: string
  /** Shown while the value is empty. */
  placeholder?: string
  choices?: string[]
  /** Only the choices will do, so it takes no typing. */
  closed?: boolean
}

export type Values = Record<string, string>

export interface FormSpec {
  title: string
  /** What Enter does, in a word. */
  verb: string
  /** Which fields there are can depend on the values that the user has changed. */
  fields(changed: Values): Field[]
  /** A line to show over the fields. */
  headline?(changed: Values): string | undefined
  /** Throws if the values would be refused. It is for `Form.check`, which says so before Enter is pressed. */
  check?(values: Values): Promise<void>
  submit(values: Values): void | Promise<void>
}

export class Form {
  readonly kind = 'form'
  readonly editor = new Editor()
  readonly scroll = new Scroll()
  index = 0
  /** The focused value is selected as a whole: typing replaces it, and the arrows go through the choices. */
  pristine = true
  error?: string
  busy = false
  /** Work that may still change the initial values, and that Enter therefore waits for. */
  pending?: Promise<unknown>
  private readonly changed: Values = {}
  /** Counts changes, so that a slow check of earlier values is ignored. */
  private version = 0

  constructor(
    readonly spec: FormSpec,
    private readonly onChange: () => void,
  ) {
    this.step(0)
  }

  get fields(): Field[] {
    return this.spec.fields(this.changed)
  }

  get headline(): string | undefined {
    return this.spec.headline?.(this.changed)
  }

  get field(): Field {
    return this.fields[this.index]
  }

  get values(): Values {
    return Object.fromEntries(this.fields.map(({ name, initial }) => [name, (this.changed[name] ?? initial).trim()]))
  }

  get takesText(): boolean {
    return !this.field.closed && !this.busy
  }

  get canPick(): boolean {
    return (
      (this.field.choices ?? []).some((choice) => choice !== this.editor.text) &&
      (this.pristine || this.editor.text === '')
    )
  }

  step(by: number): void {
    const count = this.fields.length
    this.index = clamp((this.index + by + count) % count, 0, count - 1)
    this.editor.set(this.values[this.field.name])
    this.pristine = true
  }

  pick(by: 1 | -1): void {
    const { choices = [] } = this.field
    const current = choices.indexOf(this.editor.text)
    this.editor.set(
      choices[(current < 0 ? Math.min(by, 0) + choices.length : current + by + choices.length) % choices.length],
    )
    this.pristine = true
    this.keep()
  }

  edit(change: (editor: Editor) => void, typing = false): void {
    if (!this.takesText) return
    if (this.pristine && typing) this.editor.set('')
    this.pristine = false
    change(this.editor)
    this.keep()
  }

  async check(): Promise<void> {
    const version = ++this.version
    const error = await this.spec.check?.(this.values).catch(messageOf)
    if (version !== this.version) return
    this.error = error || undefined
    this.onChange()
  }

  /** Resolves with whether the values were accepted. If not, `error` says why and they stay as they are. */
  async submit(): Promise<boolean> {
    this.version++
    this.error = undefined
    this.busy = true
    try {
      if (this.pending) await this.pending
      await this.spec.submit(this.values)
      return true
    } catch (error) {
      this.error = messageOf(error)
      return false
    } finally {
      this.busy = false
    }
  }

  private keep(): void {
    if (this.values[this.field.name] === this.editor.text) return
    this.changed[this.field.name] = this.editor.text
    this.error = undefined
    this.version++
  }
}
