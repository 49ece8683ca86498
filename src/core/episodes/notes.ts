/** What `stage.show` draws is replaced by the next thing shown. A note stays at its place in the transcript. */
import type { Block, Entry, Json, Stage } from '../contracts/index.ts'

const NOTE = 'note'

/** The transcript shows a note in place of the prompt of the turn that follows it. */
export async function addNote(stage: Stage, blocks: Block[]): Promise<void> {
  await stage.effect(NOTE, async () => blocks as unknown as Json)
}

export function noteIn(entry: Entry | undefined): Block[] | undefined {
  return entry?.kind === 'effect' && entry.name === NOTE ? (entry.value as unknown as Block[]) : undefined
}
