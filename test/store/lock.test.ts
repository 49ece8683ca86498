import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { switchPlugin } from '../../src/core/app/config/edit.ts'
import { installEngine } from '../../src/core/app/machine/engines.ts'
import { isLocked, tryLock, withLock } from '../../src/core/base/lock.ts'

const fresh = () => join(mkdtempSync(join(tmpdir(), 'lock-')), 'file')
const locker = (file, job) => spawn(process.execPath, ['--import', 'tsx', 'test/store/locker.ts', file, job])
const age = (file, minutes) => utimesSync(`${file}.lock`, new Date(), new Date(Date.now() - minutes * 60_000))

test('a lock is refused or waited for while it is held, and leaves nothing behind', async () => {
  const file = fresh()
  const release = tryLock(file)
  expect(tryLock(file)).toBeUndefined()
  expect(await withLock(file, () => isLocked(file), release)).toBe(true)
  expect(readdirSync(dirname(file))).toEqual([])
})

test('a busy holder keeps its lock, and after it is killed the others take turns at once', async () => {
  const file = fresh()
  writeFileSync(file, '0')
  const holder = locker(file, 'hold')
  await once(holder.stdout, 'data')
  age(file, 5)
  expect(tryLock(file)).toBeUndefined()
  const counters = [1, 2].map(() => once(locker(file, 'count'), 'exit'))
  holder.kill('SIGKILL')
  await Promise.all(counters)
  expect(readFileSync(file, 'utf8')).toBe('100')
})

test('a holder on another machine is believed until it has been silent for ten minutes', () => {
  const file = fresh()
  mkdirSync(`${file}.lock`)
  writeFileSync(`${file}.lock.json`, JSON.stringify({ place: 'elsewhere', pid: 2 ** 30 }))
  age(file, 9)
  expect(tryLock(file)).toBeUndefined()
  age(file, 11)
  expect(tryLock(file)).toBeTypeOf('function')
})

test('work may delete the folder of its own lock', async () => {
  const file = fresh()
  await withLock(file, () => rmSync(dirname(file), { recursive: true }))
  expect(await withLock(file, () => 'again')).toBe('again')
})

test('two edits of a config at once are both kept', async () => {
  const file = `${fresh()}.json`
  writeFileSync(file, '{"plugins": []}')
  await Promise.all(['./a.ts', './b.ts'].map((source) => switchPlugin(file, source, true)))
  expect(JSON.parse(readFileSync(file, 'utf8')).plugins).toEqual(['./a.ts', './b.ts'])
})

test('two installs of one backend take turns', async () => {
  vi.stubEnv('REINS_HOME', dirname(fresh()))
  const events = []
  const install = async () => {
    events.push('start')
    await new Promise((resolve) => setTimeout(resolve, 20))
    events.push('end')
  }
  const workbench = { plugins: { backends: [{ name: 'slow', install, status: () => ({}) }] } }
  await Promise.all([1, 2].map(() => installEngine(workbench, 'slow', { say: () => {} })))
  vi.unstubAllEnvs()
  expect(events).toEqual(['start', 'end', 'start', 'end'])
})

test('the built library takes locks without catching a signal', () => {
  const script = `await (await import('./dist/loader.js')).load('reins')
    console.log(process.eventNames().filter((name) => /^SIG(INT|TERM|HUP)/.test(String(name))).length)`
  expect(execFileSync(process.execPath, ['--input-type=module', '-e', script], { encoding: 'utf8' })).toBe('0\n')
})
