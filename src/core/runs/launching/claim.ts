import { rmSync, statSync, writeFileSync } from 'node:fs'
import { codeOf, UserError } from '../../errors.ts'
import { writing } from '../../store/files.ts'
import type { RunFolder } from '../folder.ts'

/** A claim lasts for milliseconds, so one that is this old was left by a process that died. */
const ABANDONED_MS = 10_000

/** Runs `start` while nobody else can resume these runs. Two workers on one run would write over each other. */
export async function claiming(folders: RunFolder[], start: () => Promise<void>): Promise<void> {
  const claimed: RunFolder[] = []
  try {
    for (const folder of folders) {
      claim(folder)
      claimed.push(folder)
    }
    await start()
  } finally {
    for (const folder of claimed) rmSync(folder.claim, { force: true })
  }
}

function claim({ claim: file, name }: RunFolder): void {
  writing(file, () => {
    const madeAt = statSync(file, { throwIfNoEntry: false })?.mtimeMs
    if (madeAt !== undefined && Math.abs(Date.now() - madeAt) > ABANDONED_MS) rmSync(file, { force: true })
    try {
      writeFileSync(file, '', { flag: 'wx' })
    } catch (error) {
      if (codeOf(error) !== 'EEXIST') throw error
      throw new UserError(`${name} is already being resumed. Follow it with: reins runs watch ${name}`)
    }
  })
}
