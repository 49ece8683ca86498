/** Properties of the parsers that read what a person typed, or a program printed. */
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { defaultLoaders } from 'cosmiconfig'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { withValue } from '../../src/core/app/config/edit-text.ts'
import { matcherFor, parseQuery } from '../../src/core/app/sessions/search.ts'
import { BadRow, UserError } from '../../src/core/base/errors.ts'
import { numbersIn, parseOptions, parseSetting, settingsFor } from '../../src/core/base/options.ts'
import { readGpus } from '../../src/core/compute/setup/gpus.ts'
import { FORMAT_VERSION } from '../../src/core/store/migrations.ts'
import { writeCheckpoint } from '../../src/core/store/runs/checkpoints.ts'
import { findResult, RunFolder } from '../../src/core/store/runs/folder.ts'
import { Workspace } from '../../src/core/store/workspace.ts'
import { readAvailability as readIn } from '../../src/plugins/shared/conference/roster/availability.ts'
import { KeyDecoder } from '../../src/ui/terminal/keys.ts'
import { fakeGpus } from '../runs/support.ts'
import { USUAL } from '../schedule/support.ts'
import { temporaryFolder } from '../support/cli.ts'
import { chatOf } from '../support/terminal-workspace.ts'
import { hostileText, SEEDED, textWith } from './support.ts'

test('any value given to --set reaches its option as that value', () => {
  const schema = z.object({ text: z.string(), rate: z.number(), on: z.boolean(), list: z.array(z.string()) })
  const text = textWith('=', ',', '.', '"', '[', '\n', '1')
  const rate = fc.double({ noNaN: true, noDefaultInfinity: true }).map((number) => number + 0)
  fc.assert(
    fc.property(fc.record({ text, rate, on: fc.boolean(), list: fc.array(text) }), (options) => {
      const flags = Object.entries(options).map(
        ([key, value]) => `mine.${key}=${key === 'text' ? value : JSON.stringify(value)}`,
      )
      const settings = Object.fromEntries([...flags, 'other.rate=x'].map(parseSetting))
      expect(parseOptions('mine', schema, settingsFor('mine', settings))).toEqual(options)
    }),
    SEEDED,
  )
})

test('a list of seeds is read whole or not at all', () => {
  fc.assert(
    fc.property(
      fc.array(fc.nat(), { minLength: 1 }),
      fc.constantFrom(',', ', '),
      fc.constantFrom(...'-.e x'),
      (seeds, comma, stray) => {
        expect(numbersIn(seeds.join(comma))).toEqual(seeds)
        expect(numbersIn(`${seeds.join(comma)}${stray}1`)).toBeUndefined()
      },
    ),
    SEEDED,
  )
})

test('a search finds any phrase that was said, taken literally, and keeps its filters apart', () => {
  const phrase = fc.string({ unit: fc.constantFrom(...'aB é語.*+?()[]{}|\\^$:', 'env:'), minLength: 1 })
  const finds = (query: string, reply: string) => matcherFor(parseQuery(query), () => new Set())(chatOf('', [reply]))
  fc.assert(
    fc.property(phrase, fc.constantFrom('yes', 'no'), (said, rated) => {
      expect(parseQuery(`ENV:chat "${said}" rated:${rated}`)).toEqual({
        env: 'chat',
        words: [said.toLowerCase()],
        rated: rated === 'yes',
      })
      expect(finds(`"z${said}"`, `Z${said}`)).toBe(true)
      expect(finds(`"z${said}"`, 'z~')).toBe(false)
    }),
    SEEDED,
  )
})

test('a paste is one key with its text, whatever keys that text would be', () => {
  fc.assert(
    fc.property(hostileText, fc.nat(), (text, cut) => {
      const [bytes, decoder] = [Buffer.from(`\x1b[200~${text}\x1b[201~`), new KeyDecoder()]
      const keys = [bytes.subarray(0, cut % bytes.length), bytes.subarray(cut % bytes.length)].flatMap((chunk) =>
        decoder.push(chunk),
      )
      expect(keys).toEqual([{ name: 'paste', text: text.replace(/\r\n?/g, '\n') }])
    }),
    SEEDED,
  )
})

test("a policy's name picks a checkpoint that its run has, or is refused", () => {
  const workspace = new Workspace(temporaryFolder())
  const { root, checkpoints } = new RunFolder(workspace, 'a')
  mkdirSync(root, { recursive: true })
  writeFileSync(join(root, 'run.json'), JSON.stringify({ format: FORMAT_VERSION, name: 'a', result: 'last' }))
  for (const step of [1, 2]) writeCheckpoint(checkpoints, step, -step, { weights: {}, info: null })
  const steps = new Map(Object.entries({ best: 1, last: 2, 1: 1, 2: 2 }))
  const word = fc.constantFrom('best', 'last', '1', '2', '@', '..', '/', 'constructor', '__proto__', 'step-')
  fc.assert(
    fc.property(fc.string({ unit: word, maxLength: 3 }), (pick) => {
      if (steps.has(pick)) expect(findResult(workspace, `a@${pick}`)?.step).toBe(steps.get(pick))
      else expect(() => findResult(workspace, `a@${pick}`)).toThrow(UserError)
    }),
    SEEDED,
  )
})

test("nvidia-smi's figures are read, and what a card does not give is left out", async () => {
  const figure = fc.option(
    fc.nat(99_999).map((number) => number / 100),
    { nil: undefined },
  )
  const cards = fc.sample(fc.tuple(figure, figure, figure, figure), SEEDED)
  const missing = ['[N/A]', '[Not Supported]', '', '[Unknown Error]']
  fakeGpus(
    ...cards.map(
      (card) => `${card.map((value, at) => value ?? missing[at]).join(', ')}\r\nWARNING: 3, infoROM is corrupted`,
    ),
  )
  expect(await readGpus()).toEqual(
    cards.map(([load, usedMiB, totalMiB, watts], index) => ({ index, load, usedMiB, totalMiB, watts })),
  )
})

test('a config that is edited means what it did, with one more plugin', () => {
  const text = textWith('[', ']', '}', '//', '/*', '#', "'", '"', '\\', 'plugins: [')
  const config = fc.record({ engine: text, plugins: fc.array(text), defaultModel: text }, { requiredKeys: [] })
  const forms: Record<string, [(json: string, config: object) => string, (text: string) => unknown]> = {
    '.json': [(json) => json, JSON.parse],
    '.js': [
      (json) => `// plugins: ['old']\nexport default ${json}`,
      (text) => new Function(text.replace('export default', 'return'))(),
    ],
    '.yaml': [
      (_, config) =>
        Object.entries(config)
          .map(([key, value]) => `${key}: ${JSON.stringify(value)} # ]\n`)
          .join(''),
      (text) => defaultLoaders['.yaml']('', text),
    ],
  }
  fc.assert(
    fc.property(config, fc.constantFrom(...Object.keys(forms)), fc.nat(2), (before, extension, indent) => {
      const [write, read] = forms[extension]
      const change = before.plugins
        ? [['plugins', before.plugins.length], './new.ts']
        : [['plugins'], ['reins/*', './new.ts']]
      const edited = withValue(write(JSON.stringify(before, null, indent), before), extension, ...change)
      expect(read(edited ?? '')).toEqual({ ...before, plugins: [...(before.plugins ?? ['reins/*']), './new.ts'] })
    }),
    SEEDED,
  )
})

test('availability is the slots that were written, by number or by day, and nonsense is a bad row', () => {
  const all = [...new Array(9).keys()]
  const inWords = (slot: number) => `Day ${Math.floor(slot / 3) + 1} ${['morning', 'afternoon', 'evening'][slot % 3]}`
  const readAvailability = (typed) => readIn(typed, USUAL)
  const nonsense = textWith(
    '2pm',
    'after ',
    '13:00',
    'day ',
    '1',
    '-',
    '99999999999',
    'not ',
    ';',
    'morning',
    'constructor',
    ' ',
  )
  fc.assert(
    fc.property(fc.subarray(all, { minLength: 1, maxLength: 8 }), nonsense, (slots, typed) => {
      expect(readAvailability(slots.map((slot) => slot + 1).join(', '))).toEqual(slots)
      expect(readAvailability(slots.map(inWords).join('; '))).toEqual(slots)
      expect(readAvailability(`not ${slots.map(inWords).join(', ')}`)).toEqual(
        all.filter((slot) => !slots.includes(slot)),
      )
      try {
        return readAvailability(typed).every((slot) => all.includes(slot))
      } catch (error) {
        return error instanceof BadRow
      }
    }),
    SEEDED,
  )
})
