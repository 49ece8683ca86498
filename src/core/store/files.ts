import { randomUUID } from 'node:crypto'
import { closeSync, fsyncSync, mkdirSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { codeOf, Failure, messageOf } from '../errors.ts'
import { withoutSecrets } from '../secrets.ts'

const NOT_WRITABLE = 'permission is denied. Make it writable or choose another place.'
const NOT_A_FOLDER = 'part of that path is a file. Choose another place.'
const CAUSES: Record<string, string> = {
  ENOSPC: 'the disk is full. Free some space and try again.',
  EDQUOT: 'your disk quota is used up. Free some space and try again.',
  EROFS: 'the disk is read-only. Choose another place.',
  EISDIR: 'it is a folder. Give the name of a file.',
  EACCES: NOT_WRITABLE,
  EPERM: NOT_WRITABLE,
  EEXIST: NOT_A_FOLDER,
  ENOTDIR: NOT_A_FOLDER,
}

/** Runs `write` once the folder of `file` exists, and puts whatever the disk objects to in one line. */
export function writing(file: string, write: () => void): void {
  try {
    mkdirSync(dirname(file), { recursive: true })
    write()
  } catch (error) {
    const code = codeOf(error)
    if (!code) throw error
    throw new Failure(`Cannot write ${file}: ${CAUSES[code] ?? messageOf(error)}`)
  }
}

/** Writes aside and renames, so that a reader or a crash finds the old file or the new one, never half of either. */
export function writeWhole(file: string, content: string | Uint8Array): void {
  writing(file, () => {
    const aside = `${file}.${randomUUID()}.tmp`
    try {
      withFile(aside, 'w', (descriptor) => {
        writeFileSync(descriptor, typeof content === 'string' ? withoutSecrets(content) : content)
        fsyncSync(descriptor)
      })
      renameSync(aside, file)
    } finally {
      rmSync(aside, { force: true })
    }
    syncName(file)
  })
}

/** A new file survives a power cut only once its folder is synced too. Windows has no way to ask for that. */
export function syncName(file: string): void {
  if (process.platform !== 'win32') withFile(dirname(file), 'r', fsyncSync)
}

export function withFile<T>(file: string, flags: string, use: (descriptor: number) => T): T {
  const descriptor = openSync(file, flags)
  try {
    return use(descriptor)
  } finally {
    closeSync(descriptor)
  }
}
