import { createHash } from 'node:crypto'
import { createReadStream, existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs'
import { open } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { codeOf, Failure } from '../../errors.ts'
import { reasonOf } from '../http/fetch-failure.ts'
import { type RemoteFile, request } from './client.ts'

const STALL_MS = 30_000
const POLL_MS = 100
/** How many tries in a row may get no further before giving up. */
const FRUITLESS_TRIES = 3
/** The owner in the name of a partial file that anyone may continue. */
const NOBODY = 0

interface Download extends RemoteFile {
  /** How to name the file to the user. */
  label: string
  blob: string
  onBytes(done: number): void
}

const underWay = new Map<string, Promise<void>>()

/**
 * Fetches a file into `blob`. The bytes gather in BLOB.PID.incomplete, and that name is the only lock: other
 * processes wait while its owner lives, and continue the file when the owner has died or given up.
 */
export function download(job: Download): Promise<void> {
  const running = underWay.get(job.blob) ?? fetchBlob(job).finally(() => underWay.delete(job.blob))
  underWay.set(job.blob, running)
  return running
}

async function fetchBlob(job: Download): Promise<void> {
  mkdirSync(dirname(job.blob), { recursive: true })
  const mine = partialName(job.blob, process.pid)
  while (!existsSync(job.blob)) {
    const partials = listPartials(job.blob)
    const busy = partials.find(({ isBusy }) => isBusy)
    if (busy) {
      job.onBytes(busy.size)
      await sleep(POLL_MS)
    } else if (partials.length === 0 || claim(partials[0].path, mine)) {
      try {
        await fill(job, mine)
        await verify(job, mine)
        // Whatever has the final name is trusted for ever, so a power cut must not leave it half on the disk.
        await open(mine, 'r+').then((file) => file.sync().finally(() => file.close()))
        renameSync(mine, job.blob)
      } finally {
        claim(mine, partialName(job.blob, NOBODY))
      }
    }
  }
}

function partialName(blob: string, owner: number): string {
  return `${blob}.${owner}.incomplete`
}

/** Largest first. */
function listPartials(blob: string): { path: string; size: number; isBusy: boolean }[] {
  const pattern = new RegExp(`^${basename(blob)}\\.(\\d+)\\.incomplete$`)
  const partials = readdirSync(dirname(blob)).flatMap((name) => {
    const owner = name.match(pattern)?.[1]
    const path = join(dirname(blob), name)
    const stats = owner && statSync(path, { throwIfNoEntry: false })
    if (!stats) return []
    return {
      path,
      size: stats.size,
      isBusy: isOtherProcess(Number(owner)) && Date.now() - stats.mtimeMs < 4 * STALL_MS,
    }
  })
  return partials.sort((a, b) => b.size - a.size)
}

function isOtherProcess(pid: number): boolean {
  try {
    return pid !== NOBODY && pid !== process.pid && process.kill(pid, 0)
  } catch (error) {
    return codeOf(error) === 'EPERM'
  }
}

/** Of several processes that rename one file, only one succeeds. */
function claim(from: string, to: string): boolean {
  try {
    renameSync(from, to)
    return true
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return false
    throw error
  }
}

function sizeOf(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0
}

async function fill(job: Download, partial: string): Promise<void> {
  let furthest = sizeOf(partial)
  for (let fruitless = 0; ; ) {
    try {
      return await appendRest(job, partial)
    } catch (error) {
      // Errors from fetch wrap their system error, so one that is bare came from the disk.
      if (error instanceof Error && 'syscall' in error) throw error
      fruitless = sizeOf(partial) > furthest ? 0 : fruitless + 1
      furthest = Math.max(furthest, sizeOf(partial))
      if (fruitless === FRUITLESS_TRIES) {
        throw new Failure(
          `The download of ${job.label} stopped (${reasonOf(error)}). Check the network and try again: it goes on from where it was.`,
        )
      }
      await sleep(250 * fruitless)
    }
  }
}

async function appendRest({ url, size, onBytes }: Download, partial: string): Promise<void> {
  const file = await open(partial, 'a')
  const stall = new AbortController()
  const timer = setTimeout(() => stall.abort(new Error('no answer in time')), STALL_MS)
  try {
    let done = sizeOf(partial)
    if (size !== undefined && done >= size) return
    const range = done > 0 && size !== undefined ? `bytes=${done}-` : undefined
    const response = await request(url, { method: 'GET', range, signal: stall.signal })
    if (!response.ok || !response.body) throw new Error(`HTTP ${response.status}`)
    if (response.status !== 206) {
      await file.truncate(0)
      done = 0
    }
    for await (const chunk of response.body) {
      await file.appendFile(chunk)
      timer.refresh()
      done += chunk.length
      // It could go on until the disk is full. The check that follows throws it away.
      if (size !== undefined && done > size) return
      onBytes(done)
    }
    if (size !== undefined && done < size) throw new Error('the connection closed early')
  } finally {
    clearTimeout(timer)
    stall.abort()
    await file.close()
  }
}

async function verify({ label, size, etag }: Download, partial: string): Promise<void> {
  const sizeFits = size === undefined || sizeOf(partial) === size
  if (sizeFits && (!/^[0-9a-f]{64}$/.test(etag) || (await sha256(partial)) === etag)) return
  rmSync(partial)
  throw new Failure(`${label} arrived damaged and was thrown away. Try again; if it happens again, check HF_ENDPOINT.`)
}

async function sha256(path: string): Promise<string> {
  const hash = createHash('sha256')
  for await (const chunk of createReadStream(path, { highWaterMark: 2 ** 20 })) hash.update(chunk)
  return hash.digest('hex')
}
