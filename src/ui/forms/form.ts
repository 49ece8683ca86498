import { messageOf, UserError } from '../../core/base/errors.ts'
import { Editor } from '../kit/editor.ts'
import { clamp, Scroll } from '../kit/scroll.ts'
import { ChoiceList } from './choices.ts'

export interface Field {
  name: string
  /** Shown in place of `name`. */
  label?: string
  help: string
  initial: string
  /** Shown while the value is empty. */
  placeholder?: string
  choices?: string[]
  /** Shown beside a choice in the list. */
  describe?(choice: string): string | undefined
  /** Only the choices will do, so typing just filters them. */
  closed?: boolean
  /** Files and folders are offered as it is typed. */
  isPath?: boolean
  /** It takes several values, with this between them. */
  separator?: string
  /** Its text can have lines, and typing adds to it. */
  multiline?: boolean
  /** Its value suits one use only, so it is not remembered. */
  once?: boolean
}

export type Values = Record<string, string>

export interface FormSpec {
  title: string
  /** What Enter does, in a word. */
  verb: string
  /** The most important first. Which there are can depend on the values that the user has changed. */
  fields(changed: Values): Field[]
  /** How many of them are shown before "more". */
  main?: number
  /** It opens with what was last chosen in the form of this title. */
  remembers?: boolean
  /** A line to show over the fields. */
  headline?(changed: Values): string | undefined
  /** Reads what the fields, the headline or the preview need. It is called once the values have stopped changing. */
  look?(values: Values, changed: Values): Promise<void>
  /** Lines to show under the fields. */
  preview?(width: number): string[]
  /** Throws if the values would be refused. It is for `Form.check`, which says so before Enter is pressed. */
  check?(values: Values): Promise<void>
  submit(values: Values): unknown
}

const MAIN_FIELDS = 5
const LOOK_MILLISECONDS = 200
const MORE: Field = { name: '', label: 'more', help: 'Enter shows the other fields.', initial: '', closed: true }

export class Form {
  readonly kind = 'form'
  readonly scroll = new Scroll()
  editor = new Editor()
  /** The focused value is selected as a whole: typing replaces it, and the arrows go through the choices. */
  pristine = true
  error?: string
  busy = false
  /** Work that may still change the initial values, and that Enter therefore waits for. */
  pending?: Promise<unknown>
  private choices?: ChoiceList
  private lastFields?: Field[]
  private focused?: string
  private showsAll = false
  /** Counts changes, so that a slow check of earlier values is ignored. */
  private version = 0
  private nextLook?: NodeJS.Timeout

  constructor(
    readonly spec: FormSpec,
    public changed: Values,
    private readonly on: { change(): void; accept(chosen: Values): void },
  ) {
    this.step(0)
  }

  /** If the config has changed under the form so that they cannot be listed, the last ones stay. */
  get fields(): Field[] {
    try {
      this.lastFields = this.spec.fields(this.changed)
    } catch (error) {
      if (!(error instanceof UserError && this.lastFields)) throw error
      this.error = error.message
    }
    return this.lastFields
  }

  /** The fields in view. One that has been changed is never hidden. */
  get rows(): Field[] {
    const { fields } = this
    const { main = MAIN_FIELDS } = this.spec
    const shown = fields.filter((field, at) => at < main || this.textOf(field) !== field.initial)
    const hidden = fields.filter((field) => !shown.includes(field))
    if (this.showsAll || hidden.length < 2) return fields
    return [...shown, { ...MORE, placeholder: hidden.map(({ name, label = name }) => label).join(', ') }]
  }

  get index(): number {
    return Math.max(
      0,
      this.rows.findIndex(({ name }) => name === this.focused),
    )
  }

  get field(): Field {
    const { rows } = this
    return rows.find(({ name }) => name === this.focused) ?? rows[0]
  }

  get isOnMore(): boolean {
    return this.field.name === MORE.name
  }

  get isChanged(): boolean {
    return this.fields.some((field) => this.textOf(field) !== field.initial)
  }

  get headline(): string | undefined {
    return this.spec.headline?.(this.changed)
  }

  get values(): Values {
    const entries = this.fields.map((field) => {
      const text = this.textOf(field)
      return [field.name, field.multiline ? text : text.trim()]
    })
    return Object.fromEntries(entries)
  }

  get takesText(): boolean {
    return !this.isOnMore && !this.busy
  }

  /** The choices under the focused field, while they are in view. */
  get list(): ChoiceList | undefined {
    return this.choices?.isShown ? this.choices : undefined
  }

  get isUntyped(): boolean {
    return this.pristine || this.editor.text === ''
  }

  get canPick(): boolean {
    return this.isUntyped && (this.field.choices ?? []).some((choice) => choice !== this.editor.text)
  }

  step(by: number): void {
    const { rows, index } = this
    this.focus(rows[clamp((index + by + rows.length) % rows.length, 0, rows.length - 1)].name)
  }

  focus(name: string): void {
    this.showsAll ||= !this.rows.some((row) => row.name === name)
    this.focused = name
    const { multiline } = this.field
    this.editor = new Editor(multiline)
    this.editor.set(this.values[this.field.name] ?? '')
    this.pristine = !multiline
    this.choices = undefined
  }

  showMore(): void {
    const shown = this.rows.map(({ name }) => name)
    this.focus(this.fields.find(({ name }) => !shown.includes(name))?.name ?? shown[0])
  }

  reset(): void {
    this.changed = {}
    this.noticeChange()
    this.step(0)
  }

  pick(by: 1 | -1): void {
    const { choices = [] } = this.field
    const current = choices.indexOf(this.editor.text)
    this.take(
      choices[(current < 0 ? Math.min(by, 0) + choices.length : current + by + choices.length) % choices.length],
    )
  }

  openList(): void {
    this.choices = new ChoiceList(this.field, '', this.editor.text)
  }

  closeList(): void {
    if (this.field.closed) this.step(0)
    this.choices = undefined
  }

  /** Takes the list's marked choice, or else its first. A folder's own list then opens. */
  takeFromList(): void {
    const text = this.list?.completed
    if (text === undefined) return
    this.take(text)
    if (this.field.isPath && text.endsWith('/')) this.edit(() => {})
  }

  edit(change: (editor: Editor) => void, typing = false): void {
    const { field, editor } = this
    if (!this.takesText || (field.closed && this.pristine && !typing)) return
    if (this.pristine && typing) editor.set('')
    this.pristine = false
    change(editor)
    const current = this.choices?.isAsked ? editor.text : undefined
    this.choices = field.choices || field.isPath ? new ChoiceList(field, editor.text, current) : undefined
    if (!field.closed) this.keep()
  }

  /** Calls the spec's `look` now. */
  look(): Promise<unknown> {
    clearTimeout(this.nextLook)
    this.nextLook = undefined
    const looking = async () => {
      await this.spec.look?.(this.values, this.changed)
      if (this.pristine && !this.choices) this.step(0)
      this.on.change()
    }
    this.pending = Promise.allSettled([this.pending])
      .then(looking)
      .catch(() => {})
    return this.pending
  }

  async check(): Promise<void> {
    const version = ++this.version
    const error = await this.spec.check?.(this.values).catch(messageOf)
    if (version !== this.version) return
    this.error = error || undefined
    this.on.change()
  }

  /** Resolves with whether the values were accepted. If not, `error` says why and they stay as they are. */
  async submit(): Promise<boolean> {
    this.version++
    this.error = this.choices = undefined
    this.busy = true
    try {
      if (this.nextLook) void this.look()
      if (this.pending) await this.pending
      const kept = this.fields.filter((field) => !field.once && this.textOf(field) !== field.initial)
      await this.spec.submit(this.values)
      this.on.accept(Object.fromEntries(kept.map(({ name }) => [name, this.changed[name]])))
      return true
    } catch (error) {
      this.error = messageOf(error)
      return false
    } finally {
      this.busy = false
    }
  }

  /** A choice that another field's value has taken off the list no longer holds. */
  private textOf({ name, initial, closed, choices }: Field): string {
    const text = this.changed[name] ?? initial
    return closed && !choices?.includes(text) ? initial : text
  }

  private take(text: string): void {
    this.editor.set(text)
    this.pristine = true
    this.choices = undefined
    this.keep()
  }

  private keep(): void {
    const { name } = this.field
    if (this.values[name] === this.editor.text) return
    // A changed field that is put back must not vanish from under the cursor.
    this.showsAll ||= this.fields.findIndex((field) => field.name === name) >= (this.spec.main ?? MAIN_FIELDS)
    this.changed[name] = this.editor.text
    this.noticeChange()
  }

  private noticeChange(): void {
    this.error = undefined
    this.version++
    clearTimeout(this.nextLook)
    if (this.spec.look) this.nextLook = setTimeout(() => this.look(), LOOK_MILLISECONDS).unref()
  }
}
