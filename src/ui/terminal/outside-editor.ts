import { spawnSync } from 'node:child_process'
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { UserError } from '../../core/base/errors.ts'

const NOT_FOUND = 127

/** Opens text in the user's own editor, which needs the terminal to itself, and returns what was saved. */
export function editOutside(text: string, extension = '.md'): string {
  const editor = process.env.VISUAL || process.env.EDITOR || 'vi'
  const folder = mkdtempSync(join(tmpdir(), 'reins-'))
  const file = join(folder, `text${extension}`)
  try {
    writeFileSync(file, `${text}\n`)
    // Through a shell, as git does, since the setting may hold flags.
    const { status } = spawnSync('sh', ['-c', `${editor} "$1"`, 'sh', file], { stdio: 'inherit' })
    if (status === NOT_FOUND)
      throw new UserError(`There is no editor "${editor}". Set EDITOR to yours, and start again.`)
    if (status !== 0) throw new UserError('Nothing was changed: the editor was cancelled.')
    return readFileSync(file, 'utf8')
  } finally {
    rmSync(folder, { recursive: true, force: true })
  }
}
