import type { Stage } from 'reins'
import { type Changes, changeOf, type Repository } from 'reins/code'

/** The team's changes, which lie over the project's files. What they replace is journalled, so a replay needs no folder. */
export class Draft {
  readonly changes: Changes = new Map()
  private readonly originals = new Map<string, { text: string | null; isFree: boolean }>()

  constructor(
    private readonly stage: Pick<Stage, 'effect'>,
    readonly open: () => Promise<Repository>,
  ) {}

  get files(): ReturnType<typeof changeOf>[] {
    return [...this.changes].map(([path, text]) => changeOf(path, this.originals.get(path)?.text ?? null, text))
  }

  get diff(): string {
    return this.files.map(({ diff }) => diff).join('')
  }

  async paths(): Promise<string[]> {
    const all = new Set([...(await this.open()).paths, ...this.changes.keys()])
    return [...all].filter((path) => this.changes.get(path) !== null).sort()
  }

  async read(path: string): Promise<string | null> {
    return this.changes.has(path) ? (this.changes.get(path) ?? null) : (await this.open()).read(path)
  }

  /** `rewrite` gives the new text or `null` to delete the file. Returns false for a file that may not be touched. */
  async change(path: string, rewrite: (text: string | null) => string | null): Promise<boolean> {
    const original =
      this.originals.get(path) ??
      (await this.stage.effect('file', async () => {
        const repository = await this.open()
        return { text: repository.read(path), isFree: repository.canCreate(path) }
      }))
    const clashes = [...this.changes.keys()].some(
      (other) => other.startsWith(`${path}/`) || path.startsWith(`${other}/`),
    )
    if (original.text === null && (!original.isFree || clashes)) return false
    this.originals.set(path, original)
    const text = rewrite(this.changes.has(path) ? (this.changes.get(path) ?? null) : original.text)
    if (text === original.text) this.changes.delete(path)
    else this.changes.set(path, text)
    return true
  }

  /** Starts again from each file that the user has changed, or applied the changes to. Returns those whose changes are lost. */
  async catchUp(): Promise<string[]> {
    const moved = await this.stage.effect('moved', async () => {
      const repository = await this.open()
      return [...this.originals].flatMap(([path, { text }]) => {
        const now = repository.read(path)
        return now === text ? [] : { path, isLost: this.changes.has(path) && now !== this.changes.get(path) }
      })
    })
    for (const { path } of moved) for (const map of [this.originals, this.changes]) map.delete(path)
    return moved.flatMap(({ path, isLost }) => (isLost ? path : []))
  }
}
